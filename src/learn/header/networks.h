/* Sets `blocks` times 32 sums. Each block of `weights` has 32 biases, and then 32 weights for each input.
 * Inputs of 0 are skipped. Compilers keep a block's sums in vector registers. */
static inline void loopcast_layer(const float *inputs, int count, float least, const float *weights,
                                  int blocks, float *sums) {
    float factors[@WIDEST@];
    int rows[@WIDEST@], used = 0;
    for (int input = 0; input < count; input++) {
        factors[used] = inputs[input];
        rows[used] = 32 * (1 + input);
        used += inputs[input] > least;
    }
    for (int block = 0; block < blocks; block++, weights += 32 * (1 + count), sums += 32) {
#if defined(__GNUC__)
        typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
        const four *row = (const four *)weights;
        four a = row[0], b = row[1], c = row[2], d = row[3], e = row[4], f = row[5], g = row[6], h = row[7];
        for (int at = 0; at < used; at++) {
            const four x = {factors[at], factors[at], factors[at], factors[at]};
            row = (const four *)(weights + rows[at]);
            a += x * row[0], b += x * row[1], c += x * row[2], d += x * row[3];
            e += x * row[4], f += x * row[5], g += x * row[6], h += x * row[7];
        }
        four *out = (four *)sums;
        out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g, out[7] = h;
#else
        for (int column = 0; column < 32; column++) sums[column] = weights[column];
        for (int at = 0; at < used; at++)
            for (int column = 0; column < 32; column++) sums[column] += factors[at] * weights[rows[at] + column];
#endif
    }
}

/* The mean of the networks' outputs, with ReLU between their layers. */
static inline void loopcast_model(const float *features, float *outputs) {
    /* For each feature: the ends of its range, its mean and its scale. */
    static const float scalings[LOOPCAST_FEATURES][4] = @SCALINGS@;
    static const int widths[@LAYERS@ + 1] = @WIDTHS@;
#if defined(__GNUC__)
    __attribute__((aligned(64)))
#endif
    static const float all_weights[] = @WEIGHTS@;
    const float *weights = all_weights;
    float scaled[LOOPCAST_FEATURES], values[@WIDEST@];
    for (int at = 0; at < LOOPCAST_FEATURES; at++) {
        const float *it = scalings[at], raised = features[at] > it[0] ? features[at] : it[0];
        scaled[at] = ((raised < it[1] ? raised : it[1]) - it[2]) * it[3];
    }
    for (int at = 0; at < LOOPCAST_OUTPUTS; at++) outputs[at] = 0;
    for (int member = 0; member < @MEMBERS@; member++) {
        for (int layer = 0; layer < @LAYERS@; layer++) {
            const int blocks = (widths[layer + 1] + 31) / 32;
            loopcast_layer(layer ? values : scaled, widths[layer], layer ? 0 : -HUGE_VALF, weights, blocks, values);
            weights += blocks * 32 * (1 + widths[layer]);
        }
        for (int at = 0; at < LOOPCAST_OUTPUTS; at++) outputs[at] += values[at];
    }
    for (int at = 0; at < LOOPCAST_OUTPUTS; at++) outputs[at] /= @MEMBERS@;
}
