/* The sum of the leaves that the features lead to. */
static inline void loopcast_model(const float *features, float *outputs) {
    /* Values up to a node's threshold lead to the node `next`, and others to the one after it. A leaf
     * has the feature -1, and its `next` is its row of `leaves`. The last row is added to every sum. */
    static const struct { int feature; float threshold; int next; } nodes[] = @NODES@;
    static const float leaves[][LOOPCAST_OUTPUTS] = @LEAVES@;
    static const int sizes[] = @TREE_SIZES@;
    for (int at = 0; at < LOOPCAST_OUTPUTS; at++) outputs[at] = leaves[sizeof leaves / sizeof *leaves - 1][at];
    for (int tree = 0, root = 0; sizes[tree] > 0; root += sizes[tree++]) {
        int node = root;
        while (nodes[node].feature >= 0)
            node = root + nodes[node].next + (features[nodes[node].feature] > nodes[node].threshold);
        for (int at = 0; at < LOOPCAST_OUTPUTS; at++) outputs[at] += leaves[nodes[node].next][at];
    }
}
