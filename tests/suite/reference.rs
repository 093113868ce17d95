//! A slow simulator that follows `docs/model.md` word for word, and shares nothing with the engines:
//! it adds up each chunk's tasks, walks the availability stamp by stamp, scans for the next request,
//! and makes every sum afresh.

use crate::generate::{Plain, Worker};

/// `(from, until, availability)`, in order and without end.
fn stretches(worker: &Worker) -> impl Iterator<Item = (f64, f64, f64)> {
    let laps = if worker.cycle_s.is_some() { u32::MAX } else { 1 };
    let lap = move |lap| {
        worker
            .stamps
            .iter()
            .map(move |it| (it.0 + f64::from(lap) * worker.cycle_s.unwrap_or(0.0), it.1))
    };
    let mut last = (0.0, 1.0);
    (0..laps).flat_map(lap).chain([(f64::INFINITY, 0.0)]).map(move |stamp| {
        let before = std::mem::replace(&mut last, stamp);
        (before.0, stamp.0, before.1)
    })
}

pub fn finish(worker: &Worker, start: f64, mut work: f64) -> f64 {
    if work == 0.0 {
        return start;
    }
    for (from, until, value) in stretches(worker).filter(|it| it.1 > start && it.2 > 0.0) {
        let (from, rate) = (from.max(start), worker.speed * value);
        if work <= (until - from) * rate {
            return from + work / rate;
        }
        work -= (until - from) * rate;
    }
    unreachable!("the worker never ends")
}

pub fn t_bound(plain: &Plain) -> f64 {
    let done_by = |worker: &Worker, time: f64| -> f64 {
        let passed = stretches(worker).take_while(|it| it.0 < time);
        passed.map(|(from, until, value)| (until.min(time) - from) * value * worker.speed).sum()
    };
    let total: f64 = plain.costs.iter().sum();
    let (mut early, mut late) = (0.0, finish(&plain.workers[0], 0.0, total));
    for _ in 0..60 {
        let middle = (early + late) / 2.0;
        let covered =
            plain.workers.iter().map(|worker| done_by(worker, middle)).sum::<f64>() >= total;
        *(if covered { &mut late } else { &mut early }) = middle;
    }
    let longest = plain.costs.iter().copied().fold(0.0, f64::max);
    late.max(plain.workers.iter().map(|it| finish(it, 0.0, longest)).fold(f64::INFINITY, f64::min))
}

struct Master<'a> {
    plain: &'a Plain,
    name: &'a str,
    m: i64,
    /// The rule's parameter, if its name gives one.
    value: Option<f64>,
    /// When each worker last sent a request, and when and for what size it sent the one before.
    sent: Vec<f64>,
    running: Vec<(f64, i64)>,
    /// For LB4OMP's AF: what is due of each worker's size, its parts, and the reports that it has shared.
    parts: Vec<(i64, i64, usize)>,
    /// Each worker's `(tasks, seconds)`.
    reports: Vec<Vec<(f64, f64)>>,
    held: i64,
    budget: i64,
}

fn up(a: i64, b: i64) -> i64 {
    (a + b - 1) / b
}

fn near(x: f64) -> i64 {
    (x + 0.55).floor() as i64
}

impl Master<'_> {
    fn size(&mut self, w: usize, r: i64, i: i64) -> i64 {
        let plain = self.plain;
        let (n, p, m) = (plain.costs.len() as i64, plain.workers.len() as i64, self.m);
        let (nf, pf, rf, j) = (n as f64, p as f64, r as f64, i / p);
        let speed = plain.workers.iter().map(|it| it.speed).sum::<f64>() / pf;
        let mu = plain.costs.iter().sum::<f64>() / nf / speed;
        let sigma = (plain.costs.iter().map(|c| (c / speed - mu).powi(2)).sum::<f64>() / nf).sqrt();
        let sigma = if n == 1 { 0.0 } else { sigma };
        let f = (n / (2 * p)).max(1);
        let d = (f - m.min(f)) / (up(2 * n, f + m.min(f)).max(2) - 1);
        let value = |default: f64| self.value.unwrap_or(default);
        let probe = |default: f64| up(n, (value(default) as i64).max(1) * p);
        let (awf_probe, af_probe, halved) = (probe(10.0), probe(20.0), up(n, (2 * p) << j.min(40)));
        match self.name {
            "BOLD" => self.bold(w, rf, mu, sigma) as i64,
            "WF-LB4OMP" | "AWF-LB4OMP" | "FAC2-LB4OMP" if self.value.is_none() => halved,
            "WF-LB4OMP" => {
                ((self.weight(w).unwrap() * 1e4).round() / 1e4 * halved as f64).ceil() as i64
            }
            "AWF-B-LB4OMP" | "AWF-D-LB4OMP" => {
                (self.weight(w).unwrap_or(1.0) * halved as f64).ceil() as i64
            }
            "AWF-C-LB4OMP" | "AWF-E-LB4OMP" => {
                self.weight(w).map_or(up(n, 2 * p), |it| (it * up(r, 2 * p) as f64).ceil() as i64)
            }
            "AF-LB4OMP" | "mAF-LB4OMP" => self.in_tenths(w, r),
            "SS" => m,
            "FSC" if sigma == 0.0 || p == 1 => up(n, p),
            "FSC" => {
                let h = plain.overhead_s + 2.0 * plain.delay_s;
                up(n, p).min(
                    (2f64.sqrt() * nf * h / (sigma * pf * pf.ln().sqrt())).powf(2.0 / 3.0).ceil()
                        as i64,
                )
            }
            "mFSC" if up(n, p) == 1 => 1,
            "mFSC" => near(up(n, p) as f64 / (up(n, p) as f64).log2()),
            "GSS" => up(r, p),
            "GSS-LLVM" if (2 * m + 1) * p < n && r >= 2 * p * (m + 1) => r / (2 * p),
            "GSS-LLVM" => m,
            "TSS" => f - i * d,
            "TFSS" => f - j * p * d - up(d * (p - 1), 2),
            "FAC" | "FAC2" => {
                let (b, first) = (pf * sigma / mu / (2.0 * rf.sqrt()), j == 0);
                let x = if first {
                    1.0 + b * b + b * (b * b + 2.0).sqrt()
                } else {
                    2.0 + b * b + b * (b * b + 4.0).sqrt()
                };
                if i % p == 0 {
                    self.held = if self.name == "FAC" {
                        (rf / (x * pf)).ceil() as i64
                    } else {
                        up(r, 2 * p)
                    };
                }
                self.held
            }
            "TAP" => {
                let (t, v) = (rf / pf, value(1.3) * sigma / mu);
                (t + v * v / 2.0 - v * (2.0 * t + v * v / 4.0).sqrt()).ceil() as i64
            }
            "FISS" => {
                let b = value(3.0) as i64;
                (n / ((b + 2) * p)).max(1) + j * (4 * n / ((b + 2) * p * b * (b - 1)))
            }
            "VISS" => {
                let first = (n / (value(4.0) as i64 * p)).max(1);
                2 * first - up(first, 1 << j.min(40))
            }
            "PLS" => {
                if i < p {
                    (value(0.5) * nf / pf).ceil() as i64
                } else {
                    up(r, p)
                }
            }
            "AWF-C" | "AWF-E" => {
                self.weight(w).map_or(awf_probe, |it| near(it * up(r, 2 * p) as f64))
            }
            "WF" | "AWF" | "AWF-B" | "AWF-D" => {
                if self.budget <= 0 {
                    self.held = up(r, 2 * p);
                    self.budget = r.min(p * self.held);
                }
                let wanted = self.weight(w).map_or(awf_probe, |it| near(it * self.held as f64));
                let size = wanted.min(self.budget).max(m);
                self.budget -= size;
                size
            }
            _ if self.reports[w].len() < 2 => af_probe,
            _ => {
                let moments = |reports: &Vec<(f64, f64)>| {
                    let mu = reports.iter().map(|it| it.1).sum::<f64>()
                        / reports.iter().map(|it| it.0).sum::<f64>();
                    let squares: f64 = reports.iter().map(|(k, t)| k * (t / k - mu).powi(2)).sum();
                    (mu, squares / (reports.len() - 1) as f64)
                };
                let known: Vec<_> =
                    self.reports.iter().filter(|it| it.len() >= 2).map(moments).collect();
                let scale = pf / known.len() as f64;
                let d = scale * known.iter().map(|(mu, variance)| variance / mu).sum::<f64>();
                let t = 1.0 / (scale * known.iter().map(|it| 1.0 / it.0).sum::<f64>());
                let size = (d + 2.0 * t * rf - (d * d + 4.0 * d * t * rf).sqrt())
                    / (2.0 * moments(&self.reports[w]).0);
                up(n, 2 * p).min(near(size))
            }
        }
    }

    /// Hagerup's algorithm as he prints it, with the tasks that have not run counted afresh.
    fn bold(&mut self, w: usize, left: f64, mu: f64, sigma: f64) -> f64 {
        let (plain, p) = (self.plain, self.sent.len() as f64);
        let h = (plain.overhead_s + 2.0 * plain.delay_s + plain.chunk_overhead_s).max(1e-9);
        let others = || {
            self.running.iter().enumerate().filter(|it| it.0 != w).map(|it| (it.1.0, it.1.1 as f64))
        };
        let unfinished = left + others().map(|it| it.1).sum::<f64>();
        let run: f64 = others().map(|(asked, k)| (self.sent[w] - asked) * k / (k * mu + h)).sum();
        let (a, c1) = (2.0 * (sigma / mu).powi(2), h / (mu * 2f64.ln()));
        let (b, c2) = (
            if a > 0.0 { 8.0 * a * (8.0 * a).ln() } else { 0.0 },
            std::f64::consts::TAU.sqrt() * c1,
        );
        let (q, r) = (left / p, left.max(unfinished - run));
        let (t, v) = (r / p, q / (b + q));
        let d = left / (1.0 + 1.0 / q.ln() - v);
        if q <= 1.0 || d <= c2 {
            return if q <= 1.0 { 1.0 } else { t };
        }
        let s = a * (d.ln() - c2.ln()) * (1.0 + unfinished / (r * p));
        let w = if b > 0.0 { (v * q.ln()).ln() + b.ln() } else { q.ln().ln() };
        t.min(t + (c1 * w).max(0.0) + s / 2.0 - (s * (t + s / 4.0)).sqrt())
    }

    /// LB4OMP's AF. A worker shares its mean and variance when it has had all of a size.
    fn in_tenths(&mut self, w: usize, left: i64) -> i64 {
        if self.parts[w].0 <= 0 {
            self.parts[w].2 = self.reports[w].len();
            let moments = |of: usize| {
                let each =
                    Vec::from_iter(self.reports[of][..self.parts[of].2].iter().map(|(k, t)| t / k));
                let mean = each.iter().sum::<f64>() / each.len() as f64;
                (
                    mean,
                    each.iter().map(|it| (it - mean).powi(2)).sum::<f64>()
                        / (each.len() as f64 - 1.0).max(1.0),
                )
            };
            let all = || {
                (0..self.sent.len()).map(|of| moments(if self.parts[of].2 > 0 { of } else { w }))
            };
            let d: f64 = all().map(|(mean, variance)| variance / mean).sum();
            let tr = left as f64 / all().map(|it| 1.0 / it.0).sum::<f64>();
            let size = ((d + 2.0 * tr - (d * d + 4.0 * d * tr).sqrt()) / (2.0 * moments(w).0))
                .ceil() as i64;
            let due = if self.parts[w].2 == 0 { 100 } else { size };
            (self.parts[w].0, self.parts[w].1) =
                (due, if due < 10 { due } else { due / 10 }.max(self.m));
        }
        let (due, part, _) = self.parts[w];
        let size = if (1..part).contains(&(due - part)) { due } else { part };
        self.parts[w].0 -= size;
        size
    }

    /// `None` for a worker that gets a probe.
    fn weight(&self, w: usize) -> Option<f64> {
        let measured = |reports: &Vec<(f64, f64)>| {
            let sum = |part: fn(&(f64, f64)) -> f64| {
                (1..).zip(reports).map(|(c, it)| f64::from(c) * part(it)).sum::<f64>()
            };
            (!reports.is_empty()).then(|| sum(|it| it.0) / sum(|it| it.1))
        };
        let at_start =
            |worker| stretches(worker).find(|it| it.1 > 0.0).map(|it| it.2 * worker.speed);
        let rates: Vec<Option<f64>> = match self.name {
            "AWF" => return Some(1.0),
            "WF" | "WF-LB4OMP" => self.plain.workers.iter().map(at_start).collect(),
            _ => self.reports.iter().map(measured).collect(),
        };
        let mean = rates.iter().flatten().sum::<f64>() / rates.iter().flatten().count() as f64;
        rates[w].map(|rate| if mean == 0.0 { 1.0 } else { rate / mean })
    }
}

/// T_par and the sizes.
pub fn simulate(plain: &Plain, technique: &str) -> (f64, Vec<u32>) {
    let (n, p) = (plain.costs.len(), plain.workers.len());
    let (name, parameter) =
        technique.split_once(',').map_or((technique, None), |it| (it.0, Some(it.1)));
    let least = parameter.map(|text| match text.strip_prefix('/') {
        Some(d) => n.div_ceil(d.parse::<usize>().unwrap() * p),
        None => text.parse().unwrap(),
    });
    let (name, value) = name
        .split_once(':')
        .map_or((name, None), |it| (it.0, it.1.split_once('=').unwrap().1.parse().ok()));
    let (mut sizes, mut next, mut t_par) = (Vec::new(), 0, 0.0_f64);
    if name == "STATIC" {
        let mut work = vec![0.0; p];
        while next < n {
            let size = least.unwrap_or(n / p + usize::from(sizes.len() < n % p)).min(n - next);
            work[sizes.len() % p] += plain.costs[next..next + size].iter().sum::<f64>();
            sizes.push(size as u32);
            next += size;
        }
        let blocks = |w: usize| (w..sizes.len()).step_by(p).count() as f64;
        let start = |w: usize| {
            2.0 * plain.delay_s
                + (w + 1) as f64 * plain.overhead_s
                + blocks(w) * plain.chunk_overhead_s
        };
        let ends = (0..p.min(sizes.len())).map(|w| finish(&plain.workers[w], start(w), work[w]));
        return (ends.fold(0.0, f64::max), sizes);
    }
    let m = least.unwrap_or(1) as i64;
    let (sent, running, parts) = (vec![0.0; p], vec![(0.0, 0); p], vec![(0, 0, 0); p]);
    let mut master = Master {
        plain,
        name,
        m,
        value,
        sent,
        running,
        parts,
        reports: vec![Vec::new(); p],
        held: 0,
        budget: 0,
    };
    let (mut reports, mut free, mut sorted) =
        (vec![None; p], 0.0_f64, sorted(plain, name, m as usize, value));
    while next < n {
        let w = (0..p).min_by(|&a, &b| master.sent[a].total_cmp(&master.sent[b])).unwrap();
        master.reports[w].extend(reports[w].take());
        let tasks = sorted.pop().unwrap_or_else(|| {
            let size = master.size(w, (n - next) as i64, sizes.len() as i64).max(m) as usize;
            &plain.costs[next..n.min(next + size)]
        });
        let (size, sent) = (tasks.len(), master.sent[w]);
        free = free.max(sent + plain.delay_s) + plain.overhead_s;
        let start = free + plain.delay_s + plain.chunk_overhead_s;
        let end = finish(&plain.workers[w], start, tasks.iter().sum());
        let is_round_trip = ["AWF-D", "AWF-E", "mAF"].iter().any(|it| name.starts_with(it));
        reports[w] =
            Some((size as f64, (end - if is_round_trip { sent } else { start }).max(1e-9)));
        (master.sent[w], master.running[w], t_par) = (end, (sent, size as i64), t_par.max(end));
        sizes.push(size as u32);
        next += size;
    }
    (t_par, sizes)
}

/// The chunks of LPT and BinLPT, with the dearest last.
fn sorted<'a>(plain: &'a Plain, name: &str, m: usize, value: Option<f64>) -> Vec<&'a [f64]> {
    let (work, bins) = (
        |tasks: &[f64]| tasks.iter().sum::<f64>(),
        value.unwrap_or(4.0) as usize * plain.workers.len(),
    );
    let (mut rest, mut chunks) = (&plain.costs[..], Vec::new());
    while name.ends_with("LPT") && !rest.is_empty() {
        let is_full = |size: &usize| {
            name == "LPT"
                || chunks.len() + 1 < bins
                    && work(&rest[..*size]) > work(&plain.costs) / bins as f64
        };
        let size = (m..rest.len()).find(is_full).unwrap_or(rest.len());
        chunks.push(rest.split_off(..size).unwrap());
    }
    chunks.sort_by(|a, b| work(a).total_cmp(&work(b)));
    chunks
}
