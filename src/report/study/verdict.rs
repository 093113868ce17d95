//! A ranking and its advice in sentences, for the terminal and the page alike.

use serde::Serialize;

use crate::report::document::Table;
use crate::report::words::{chance, count, figure, percent, round_figure, round_time, time};
use crate::scenario::Recovery;
use crate::study::advice::WORTHWHILE;
use crate::study::overheads::MARGIN;
use crate::study::ranking::{SURE, TOLERANCE};
use crate::study::{
    Advice, Change, Current, Limit, Notice, OverheadRange, Ranking, Standing, Study, UnderFailures,
};
use crate::technique::lb4omp_setup::Variables;
use crate::technique::or_portfolio;

/// All that `simulate` has found.
#[derive(Serialize)]
pub(crate) struct Verdict<'a> {
    #[serde(skip)]
    pub study: &'a Study,
    pub advice: Advice,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Current>,
    pub notices: Vec<Notice>,
    /// What the readers of its files chose or ignored.
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub ranking: Ranking,
}

impl Verdict<'_> {
    pub(super) fn summary(&self) -> String {
        let counted = |number: u32, noun: &str| {
            format!("{} {noun}{}", count(number.into()), if number == 1 { "" } else { "s" })
        };
        let ((tasks, workers), draws) = (self.study.source.size(), self.study.draws());
        let (tasks, workers) = (counted(tasks, "task"), counted(workers, "worker"));
        format!("{tasks} on {workers}, {}", counted(draws, "draw"))
    }

    /// What to do, and the further findings.
    pub(super) fn sentences(&self) -> (Vec<String>, Vec<String>) {
        let mut findings = vec![self.best(), self.bound()];
        let mut answer = match &self.current {
            Some(current) => changes(current),
            None => vec![self.use_this().unwrap_or_else(|| findings.remove(0))],
        };
        answer.extend(self.most_resilient());
        if !self.has_runtimes() {
            let copies =
                if self.reissues() { "Chunks are reissued" } else { "Nothing is reissued" };
            findings.push(format!("{copies}. No OpenMP runtime outlives a thread or reissues, so no OMP_SCHEDULE is advised."));
        }
        findings.extend(self.lb4omp());
        findings.extend(self.advice.longest_first.as_ref().map(|it| match it.gain {
            WORTHWHILE.. => format!(
                "Running the longest tasks first would save {}: {} with {}. --order-out writes that order.",
                percent(it.gain),
                with_tau(it.means.t_par, it.means.tau),
                it.omp_schedule
            ),
            _ => "Running the longest tasks first would save less than 1%.".to_owned(),
        }));
        for notice in &self.notices {
            let is_warning = matches!(notice, Notice::OneTaskDecides { .. });
            if is_warning { &mut answer } else { &mut findings }.push(sentence(notice, self.study));
        }
        (answer, findings)
    }

    pub(super) fn static_standing(&self) -> Option<&Standing> {
        self.ranking.results.iter().find(|it| it.technique.to_string() == "STATIC")
    }

    fn use_this(&self) -> Option<String> {
        let (gomp, omp) = (self.advice.libgomp.as_ref()?, self.advice.libomp.as_ref()?);
        let setting = match (&gomp.omp_schedule, &omp.omp_schedule) {
            (gomp, omp) if gomp == omp => gomp.clone(),
            (gomp, omp) => format!("{gomp} with GCC, or {omp} with LLVM"),
        };
        let saving = match self.static_standing().map(|it| 1.0 - gomp.means.tau / it.tau) {
            Some(saving @ WORTHWHILE..) => format!(", {} less than with static", percent(saving)),
            _ => String::new(),
        };
        let t_par = time(gomp.means.t_par);
        let text = format!("Use OMP_SCHEDULE={setting}. The loop then takes {t_par}{saving}.");
        self.advice.searched.then_some(text)
    }

    fn best(&self) -> String {
        let (advice, best) = (&self.advice, self.advice.best);
        let (tasks, workers) = self.study.source.size();
        if !best.t_par.is_finite() {
            return "No technique finishes: in every run, some task never ends.".to_owned();
        }
        let among = if advice.searched { "all techniques" } else { "these techniques" };
        let (name, result) = (best.technique.sized(tasks, workers), with_tau(best.t_par, best.tau));
        let mut text = format!("The best of {among} is {name}: {result}");
        if let share @ ..1.0 = self.ranking.results[0].chance_finished {
            text += &format!(" in the {} of the draws that it finishes", chance(share));
        }
        if let (Some(gomp), Some(omp)) = (&advice.libgomp, &advice.libomp)
            && gomp.gain_from_best.max(omp.gain_from_best) >= 0.0005
        {
            let [gomp, omp] = [gomp, omp].map(|it| percent(it.gain_from_best));
            text += &format!(", which saves {gomp} over libgomp's best and {omp} over libomp's");
        }
        text + "."
    }

    fn lb4omp(&self) -> Option<String> {
        let Advice { lb4omp, lb4omp_means, lb4omp_variables, lb4omp_caveat, best, .. } =
            &self.advice;
        let Some((schedule, means)) = lb4omp.as_ref().zip(*lb4omp_means) else {
            return lb4omp_caveat
                .map(|why| format!("Do not use {} with LB4OMP: {why}.", best.technique));
        };
        let (tasks, workers) = self.study.source.size();
        Some(format!(
            "With LB4OMP, set OMP_SCHEDULE={}. It then runs {}: {}.",
            with_variables(schedule, lb4omp_variables, *lb4omp_caveat),
            means.technique.sized(tasks, workers),
            with_tau(means.t_par, means.tau)
        ))
    }

    fn bound(&self) -> String {
        let Ranking { t_bound, t_bound_set_by, results, .. } = &self.ranking;
        let cause = match t_bound_set_by {
            Limit::Capacity => "the workers' summed capacity",
            Limit::LongestTask => "the longest task",
        };
        let bound = format!(
            "T_bound = {}, set by {cause}",
            with_tau(*t_bound, t_bound / results[0].t_ideal)
        );
        if self.study.source.recipe.hazards.can_fail() {
            return format!("Even without failures, no schedule can beat {bound}.");
        }
        let gain = percent((1.0 - t_bound / self.advice.best.t_par).max(0.0));
        format!(
            "No schedule can beat {bound}, so better scheduling could save at most {gain} more."
        )
    }

    /// The `OMP_SCHEDULE` lines, if a runtime has any ranked technique.
    pub(super) fn schedules(&self) -> Option<Table> {
        let (Advice { libgomp, libomp, .. }, mut rows) = (&self.advice, Vec::new());
        for (runtime, schedule) in [("libgomp (GCC)", libgomp), ("libomp (LLVM)", libomp)] {
            let Some(it) = schedule else { continue };
            let mut cells = vec![runtime.to_owned(), format!("OMP_SCHEDULE={}", it.omp_schedule)];
            cells.extend([time(it.means.t_par), figure(it.means.tau)]);
            cells.extend(it.overhead_range.map(range));
            rows.push(cells);
        }
        let within = format!("<within {:.0}% of the runtime's best at", 100.0 * MARGIN);
        let headings = ["<runtime", "<setting", "T_par", "τ", &within];
        Some(Table::of(&headings[..rows.first()?.len()], rows))
    }

    /// Whether an OpenMP runtime could run the scenario.
    pub(super) fn has_runtimes(&self) -> bool {
        !self.study.source.recipe.hazards.matter()
    }

    pub(super) fn reissues(&self) -> bool {
        self.study.source.recipe.hazards.recovery() == Recovery::Reissue
    }

    /// What fails as a whole.
    pub(super) fn failing(&self) -> &'static str {
        if self.study.source.recipe.machine.node_sizes.is_some() { "nodes" } else { "workers" }
    }

    fn most_resilient(&self) -> Option<String> {
        let Ranking { results, tolerance, .. } = &self.ranking;
        let robust = results.iter().filter(|it| it.by_failures.first().is_some_and(is_sure));
        let aim = format!(
            "τ stays below {tolerance} in 95% of {} draws",
            count(self.study.samples.into())
        );
        let Some(best) = robust.min_by_key(|it| std::cmp::Reverse(it.resilience)) else {
            return results[0].resilience.map(|_| {
                format!("No technique has any resilience: even without failures, for none {aim}.")
            });
        };
        let (tasks, workers) = self.study.source.size();
        let how = match self.study.source.recipe.hazards.recovery {
            None => ", if chunks are reissued",
            Some(_) => "",
        };
        Some(format!(
            "The most resilient is {}: {} of the {} {} may fail while {aim}{how}.",
            best.technique.sized(tasks, workers),
            count(best.resilience?.into()),
            count(self.study.source.recipe.machine.nodes().len() as u64),
            self.failing()
        ))
    }
}

/// A schedule, the further variables that LB4OMP needs for it, and what to do first.
pub(super) fn with_variables(
    schedule: &str,
    variables: &Variables,
    caveat: Option<&str>,
) -> String {
    let mut text = schedule.to_owned();
    for (name, value) in variables.iter().filter_map(|it| Some((it.0, it.1.as_ref()?))) {
        text += &format!(" {name}={}", if value.len() > 500 { "<see --json>" } else { value });
    }
    // The clock's rate is the only one that depends on the machine.
    text.extend(
        variables.iter().filter(|it| it.1.is_none()).map(|it| format!(" {}=<your MHz>", it.0)),
    );
    text + &caveat.map_or(String::new(), |caveat| format!(" ({caveat})"))
}

pub(super) fn is_sure(it: &UnderFailures) -> bool {
    it.chance_robust >= SURE
}

fn with_tau(time_s: f64, tau: f64) -> String {
    format!("{} (τ = {})", time(time_s), figure(tau))
}

fn changes(current: &Current) -> Vec<String> {
    let sentence = |change: &Change| {
        let (schedule, now) = (&current.schedule, time(change.means.t_par));
        match &change.change_to {
            None => format!(
                "{schedule} is fine: it takes {now}, and the advice would save less than 1%."
            ),
            Some(other) => format!(
                "{schedule} takes {now}; OMP_SCHEDULE={other} would save {}.",
                percent(change.saving)
            ),
        }
    };
    match [&current.libgomp, &current.libomp].map(sentence) {
        [gomp, omp] if gomp == omp => vec![format!("Your {gomp}")],
        [gomp, omp] => vec![format!("With GCC, your {gomp}"), format!("With LLVM, your {omp}")],
    }
}

fn range(OverheadRange { low, high }: OverheadRange) -> String {
    match high {
        None if low == 0.0 => "any overhead".to_owned(),
        None => format!("overheads from {} up", round_time(low)),
        Some(high) if high == low => format!("an overhead of {} only", round_time(low)),
        Some(high) => format!("overheads from {} to {}", round_time(low), round_time(high)),
    }
}

pub(crate) fn sentence(notice: &Notice, study: &Study) -> String {
    let ((tasks, workers), tolerance) = (study.source.size(), study.tolerance.unwrap_or(TOLERANCE));
    match notice {
        Notice::LeadersTied { techniques } => {
            let sized = techniques.iter().map(|it| it.sized(tasks, workers));
            let distinct = or_portfolio(sized.collect());
            let names: Vec<String> = distinct.iter().take(5).map(ToString::to_string).collect();
            if let [name] = &names[..] {
                return format!("On this loop the leaders are all the same as {name}.");
            }
            let more = distinct.len() - names.len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            format!("The leaders cannot be told apart: {}{more}.", names.join(", "))
        }
        Notice::NoneRobust { hopeless } => format!(
            "No technique is robust: none keeps its mean τ below {tolerance}{}.",
            if *hopeless { ", and given T_bound none could" } else { "" }
        ),
        Notice::OneWorkerFaster { t_alone } => format!(
            "One worker alone would be faster: {} on the fastest, fully available.",
            time(*t_alone)
        ),
        Notice::AvailabilityTooSlow { first_change_s } => format!(
            "Availability changes too slowly to matter: its first change, at {}, comes after the best technique has ended.",
            time(*first_change_s)
        ),
        Notice::Unfinished { techniques, .. } => format!(
            "{techniques} of the techniques leave some draws unfinished. T_par and τ are means over the draws that \
             finish, and an unfinished run is not robust.{}",
            match study.source.recipe.hazards.recovery() {
                Recovery::None => " With --recovery reissue, one surviving worker is enough.",
                _ => " In those draws, every worker fails too soon.",
            }
        ),
        Notice::OneTaskDecides { task, over_next } => format!(
            "Warning: one task decides this answer. Task {task}, counted from 0, takes {} times \
             as long as any other, and may have been descheduled while it was timed. Record the loop \
             again, and give each recording with --costs: a task then gets its least time.",
            round_figure(*over_next)
        ),
    }
}
