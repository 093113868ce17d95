//! Lets an observing agent pick each loop's schedule while the program runs.
//!
//! The agents live in a process beside the program, which never waits for them. There is one for each
//! loop and class of lengths in each of the program's processes.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::call::Call;
use super::channel::{Channel, Channels, Site, has_ended, runtime_at};
use super::launch::{Program, folder_for_channels};
use super::layout::{ADAPT_VARIABLE, Kind, Schedule, class};
use super::profile::median;
use super::record::no_openmp;
use crate::agent::observer::Observer;
use crate::error::{Error, Result};
use crate::scenario::limits;
use crate::technique::Technique;
use crate::technique::openmp::Runtime;

/// Makes this command the agents' process. It has the program's process id, a blank, and the channels' folder.
const AGENTS_VARIABLE: &str = "LOOPCAST_AGENTS_OF";
/// The channels are read after an eighth of the time since a loop was new, within these limits.
const POLL: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(40));
/// The agents share the program's cores. They may take so long, and this share of the time besides.
const BUDGET: (Duration, f64) = (Duration::from_millis(3), 0.004);
/// A loop changes its schedule only for this gain, and leaves one that has measured so much slower than its own.
const MARGIN: f64 = 0.02;
/// That takes so many calls, out of the last few.
const MEASURED_CALLS: (usize, usize) = (3, 5);
/// A call in which a thread lacked its core for this share of the time is skipped, but not so many in a row.
const DISTURBED: (f64, u32) = (0.05, 3);
/// The chunks for each thread that a dynamic schedule may have. The last is the library's for a first call.
const SHARES: [u64; 6] = [4, 16, 64, 256, 1024, 4096];

/// Starts the agents and becomes the program, or is the agents. `again` is a command line that leads
/// here too, and `log` gets a line for each change.
pub(crate) fn run(program: &Program, again: &[OsString], log: Option<File>) -> Result<()> {
    let agents_of = std::env::var(AGENTS_VARIABLE).unwrap_or_default();
    if let Some((process, folder)) = agents_of.split_once(' ') {
        serve(process.parse().unwrap_or(0), Path::new(folder), log);
        return Ok(());
    }
    let folder = folder_for_channels()?;
    // The shell ends at once, so the program gets no child that it has not started.
    let mut agents = Command::new("/bin/sh");
    agents.args(["-c", "\"$@\" &", "sh"]).args(again);
    agents.env(AGENTS_VARIABLE, format!("{} {}", std::process::id(), folder.path().display()));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut agents, 0);
    let shell = agents.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let start = shell.and_then(|mut shell| {
        shell.wait()?;
        // They send a line when they are ready.
        shell.stdout.map_or(Ok(()), |mut it| it.read_exact(&mut [0]))
    });
    start.map_err(|cause| Error::failure(format!("cannot start the agents: {cause}")))?;
    let mut command = program.preloaded("", Some(folder.path()));
    command.env(ADAPT_VARIABLE, "1");
    Err(program.replace_process(command))
}

/// The agents of one process, by site, class of lengths and threads.
#[derive(Default)]
struct Agents(BTreeMap<(usize, usize, u32), Waiting>);

/// An agent, with the last call that it has not heard of, and the time of all such calls.
#[derive(Default)]
struct Waiting {
    call: Option<Call>,
    unheard_s: f64,
    agent: Option<LoopAgent>,
}

fn serve(process: u32, folder: &Path, mut log: Option<File>) {
    let (mut channels, started) = (Channels::<Agents>::new(folder), Instant::now());
    let (mut last_news, mut busy) = (started, Duration::ZERO);
    // It is closed as soon as there is nothing to say, since a reader of it waits for that.
    let mut errors = File::options().append(true).open(format!("/proc/{process}/fd/2")).ok();
    let _ = writeln!(std::io::stdout());
    loop {
        let is_over = has_ended(process);
        channels.poll(is_over, |channel, Agents(agents), is_last| {
            errors = None;
            for call in if is_last { Vec::new() } else { channel.calls() } {
                let waiting = agents
                    .entry((call.site, class(call.iterations), call.threads))
                    .or_insert_with(|| {
                        last_news = Instant::now();
                        Waiting::default()
                    });
                waiting.unheard_s += call.weight * call.seconds();
                waiting.call = Some(call);
            }
            while !is_last
                && busy < BUDGET.0 + started.elapsed().mul_f64(BUDGET.1)
                && let Some(waiting) =
                    agents.values_mut().max_by(|a, b| a.unheard_s.total_cmp(&b.unheard_s))
                && let Some(call) = waiting.call.take()
            {
                let since = cpu_time::ThreadTime::now();
                waiting.unheard_s = 0.0;
                let change = hear(&mut waiting.agent, channel, &call);
                log.iter_mut()
                    .zip(change)
                    .for_each(|(log, line)| _ = log.write_all(line.as_bytes()));
                busy += since.elapsed();
            }
        });
        if is_over {
            errors.iter_mut().for_each(|it| _ = writeln!(it, "note: {}", no_openmp()));
            let _ = std::fs::remove_dir_all(folder);
            return;
        }
        std::thread::sleep((last_news.elapsed() / 8).clamp(POLL.0, POLL.1));
    }
}

/// Returns a line for the log if the loop's schedule changes.
fn hear(agent: &mut Option<LoopAgent>, channel: &Channel, call: &Call) -> Option<String> {
    let site = channel.site(call.site).filter(|it| it.why_left_alone().is_none())?;
    // The program may set another schedule while it runs.
    agent.take_if(|it| it.schedules[0] != site.own);
    if agent.is_none() {
        *agent = LoopAgent::new(&site, call).ok();
    }
    let pick = agent.as_mut()?.hear(call)?;
    channel.pick(call.site, class(call.iterations), pick);
    let (name, process) = (Path::new(site.binary.file_name()?).display(), channel.process);
    let Call { iterations, schedule, .. } = call;
    let line = || {
        format!(
            "process {process}, loop {name}+{:#x}, {iterations} iterations: {schedule} -> {pick}\n",
            site.offset
        )
    };
    (pick != *schedule).then(line)
}

struct LoopAgent {
    /// The program's own comes first.
    schedules: Vec<Schedule>,
    techniques: Vec<Technique>,
    observer: Observer,
    /// For each schedule, an iteration's time in its last calls.
    measured_s: Vec<VecDeque<f64>>,
    request_s: f64,
    pick: Option<usize>,
    skipped: u32,
}

impl LoopAgent {
    fn new(site: &Site, call: &Call) -> Result<Self> {
        let (runtime, share) =
            (runtime_at(&site.runtime), |kind, size| Schedule { kind, size, is_share: true });
        let plain = [(Kind::Static, 0), (Kind::Guided, 1), (Kind::Dynamic, 1)]
            .map(|it| Schedule::new(it.0, it.1));
        let shares =
            SHARES.map(|it| share(Kind::Dynamic, it)).into_iter().chain([share(Kind::Guided, 64)]);
        let others = plain.into_iter().chain(shares).filter(|&it| it != site.own);
        let mut schedules = Vec::from_iter([site.own].into_iter().chain(others));
        // On a short loop many come to the same chunks, and only noise would tell them apart.
        let (mut seen, threads) = (BTreeSet::new(), call.threads.into());
        let chunks =
            |it: &Schedule| (it.kind, (it.size > 0).then(|| it.chunk(call.iterations, threads)));
        schedules.retain(|it| seen.insert(chunks(it)) || *it == call.schedule);
        let techniques = Vec::from_iter(schedules.iter().map(|it| it.technique(runtime)));
        Ok(Self {
            observer: Observer::new(&techniques, limits::tasks(call.iterations)?, call.threads)?,
            measured_s: vec![VecDeque::new(); schedules.len()],
            schedules,
            techniques,
            // Under a static schedule no request is seen. These are rather high, for a few threads.
            request_s: if runtime == Runtime::Libgomp { 1e-7 } else { 1e-6 },
            pick: None,
            skipped: 0,
        })
    }

    /// Returns the pick if that is a new one.
    fn hear(&mut self, call: &Call) -> Option<Schedule> {
        let is_disturbed =
            self.pick.is_some() && call.descheduled_s() > DISTURBED.0 * call.seconds();
        if is_disturbed && self.skipped < DISTURBED.1 {
            self.skipped += 1;
            return None;
        }
        self.skipped = 0;
        let (ran, profile) =
            (self.schedules.iter().position(|&it| it == call.schedule)?, call.profile()?);
        let measured_s = &mut self.measured_s[ran];
        measured_s.push_front(call.seconds() / call.iterations as f64);
        measured_s.truncate(MEASURED_CALLS.1);
        self.request_s = call.request_s().unwrap_or(self.request_s);
        let (tasks, bins) = (limits::tasks(call.iterations).ok()?, profile.bins_ns.len());
        let step = (tasks, &*profile.stretches_s(bins));
        self.observer
            .observe_stretches(&self.techniques, ran, call.seconds(), step, self.request_s)
            .ok()?;

        // A schedule can also slow the work itself, through the caches, which no simulation shows.
        let usual_s = |at: usize| median(self.measured_s[at].iter().copied());
        let is_slower = |at: usize| {
            self.measured_s[at].len() >= MEASURED_CALLS.0
                && usual_s(0).is_some_and(|own_s| usual_s(at) > Some((1.0 + MARGIN) * own_s))
        };
        let present = self.pick.unwrap_or(ran);
        let kept = if is_slower(present) { 0 } else { present };
        let forecast =
            |at: usize| self.observer.forecasts[at] + if at == kept { 0.0 } else { MARGIN };
        let best = (0..self.schedules.len())
            .filter(|&at| !is_slower(at))
            .min_by(|&a, &b| forecast(a).total_cmp(&forecast(b)))?;
        (self.pick.replace(best) != Some(best)).then(|| self.schedules[best])
    }
}
