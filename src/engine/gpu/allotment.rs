//! Which of a node's cards this process may use.
//!
//! Vulkan ignores `CUDA_VISIBLE_DEVICES` and its like, and Slurm by default does not hide the cards of
//! other jobs. So loopcast reads those variables itself.

use super::device::fault;
use crate::error::{Error, Result};

/// While this environment variable is 1, a software adapter is refused.
pub(crate) const HARDWARE_ONLY: &str = "LOOPCAST_HARDWARE_ONLY";

pub(super) const NVIDIA: u32 = 0x10de;
pub(super) const AMD: u32 = 0x1002;
pub(super) const INTEL: u32 = 0x8086;

const CUDA: &str = "CUDA_VISIBLE_DEVICES";
/// Where a vendor has two, the second counts among the cards that the first leaves.
const VENDORS_LISTS: [(u32, &str); 4] = [
    (NVIDIA, CUDA),
    (AMD, "ROCR_VISIBLE_DEVICES"),
    (AMD, "HIP_VISIBLE_DEVICES"),
    (INTEL, "ZE_AFFINITY_MASK"),
];
const SLURM_LISTS: [&str; 2] = ["SLURM_STEP_GPUS", "SLURM_JOB_GPUS"];

#[derive(Debug, Clone, Default)]
pub(super) struct Card {
    pub vendor: u32,
    pub model: u32,
    pub is_discrete: bool,
    /// As in 0000:01:00.0, or empty if the driver does not tell.
    pub bus: String,
    pub uuid: Option<String>,
}

/// Reads environment variables.
pub(super) struct Allotment<F>(pub F);

fn entries(list: &str) -> Vec<&str> {
    let entries = list.split(',').map(str::trim);
    entries.take_while(|it| !["", "-1", "NoDevFiles", "none"].contains(it)).collect()
}

impl<F: Fn(&str) -> Option<String>> Allotment<F> {
    fn is_in_job(&self) -> bool {
        self.0("SLURM_JOB_ID").is_some()
    }

    fn lists(&self) -> impl Iterator<Item = (&'static str, String)> {
        let slurm = SLURM_LISTS.into_iter().filter(|_| self.is_in_job());
        VENDORS_LISTS
            .map(|it| it.1)
            .into_iter()
            .chain(slurm)
            .filter_map(|name| Some((name, self.0(name)?)))
    }

    /// Why a software adapter must not stand in for a card, if it must not.
    pub fn needs_hardware(&self) -> Option<String> {
        if self.0(HARDWARE_ONLY).is_some_and(|it| it == "1") {
            return Some(format!("{HARDWARE_ONLY} is 1"));
        }
        let has_cards = self.is_in_job() && self.lists().any(|it| !entries(&it.1).is_empty());
        has_cards.then(|| "this Slurm job has been given a GPU".to_owned())
    }

    /// What limits the cards, for a message.
    pub fn reason(&self) -> String {
        match self.lists().next() {
            Some((name, list)) => format!("{name} is {list:?}"),
            None => "this Slurm job has asked for none (--gres=gpu:1)".to_owned(),
        }
    }

    /// The places among `cards` of those that may be used.
    pub fn among(&self, cards: &[Card]) -> Result<Vec<usize>> {
        let mut all: Vec<usize> = (0..cards.len()).collect();
        if !self.is_in_job() && self.lists().next().is_none() {
            return Ok(all);
        }
        // The lists do not count the graphics in a processor beside real cards.
        all.retain(|&at| cards[at].is_discrete || cards.iter().all(|it| !it.is_discrete));
        all.sort_by_key(|&at| &cards[at].bus);
        let is_one_vendor = all.iter().all(|&at| cards[at].vendor == cards[all[0]].vendor);
        let mut vendors: Vec<u32> = all.iter().map(|&at| cards[at].vendor).collect();
        vendors.sort_unstable();
        vendors.dedup();

        let mut allotted = Vec::new();
        for vendor in vendors {
            let is_own = |name| VENDORS_LISTS.contains(&(vendor, name));
            let mut lists: Vec<_> = self.lists().filter(|it| is_own(it.0)).collect();
            if lists.is_empty() && is_one_vendor {
                lists.extend(self.lists().find(|it| it.0 == CUDA || SLURM_LISTS.contains(&it.0)));
            }
            // Slurm sets the lists of all vendors to the same numbers.
            if let Some((name, list)) =
                self.lists().next().filter(|_| self.is_in_job() && !is_one_vendor)
            {
                return Err(cannot_tell(name, &list, "the node has cards of several vendors"));
            }
            let mut own: Vec<usize> =
                all.iter().copied().filter(|&at| cards[at].vendor == vendor).collect();
            for (name, list) in &lists {
                own = self.listed(list, &own, cards).map_err(|why| cannot_tell(name, list, why))?;
            }
            allotted.extend(own.into_iter().filter(|_| !lists.is_empty()));
        }
        allotted.sort_unstable();
        allotted.dedup();
        Ok(allotted)
    }

    /// `own` are one vendor's cards, in the order of their buses.
    fn listed(
        &self,
        list: &str,
        own: &[usize],
        cards: &[Card],
    ) -> Result<Vec<usize>, &'static str> {
        let mut entries = entries(list);
        entries.dedup();
        if entries.iter().any(|it| it.starts_with("MIG-")) {
            return Err("Vulkan cannot address a MIG instance");
        }
        let numbers: Option<Vec<usize>> = entries.iter().map(|it| it.parse().ok()).collect();
        // A job sees just as many cards as it has if Slurm hides the others, or if it has them all.
        let is_all = |numbers: &Vec<usize>| {
            numbers.len() == own.len()
                && (self.is_in_job() || (0..own.len()).all(|it| numbers.contains(&it)))
        };
        if numbers.as_ref().is_some_and(is_all) {
            return Ok(own.to_vec());
        }
        let by_bus = self.0("CUDA_DEVICE_ORDER").is_some_and(|it| it == "PCI_BUS_ID");
        let is_mixed = own.iter().any(|&at| cards[at].model != cards[own[0]].model);
        let card = |entry: &str| match entry.parse::<usize>() {
            Ok(_) if own.len() > 1 && own.iter().any(|&at| cards[at].bus.is_empty()) => {
                Err("the driver does not tell the cards' PCI addresses")
            }
            Ok(_) if is_mixed && !by_bus => Err(
                "cards of several models have no fixed order without CUDA_DEVICE_ORDER=PCI_BUS_ID",
            ),
            Ok(number) => own.get(number).copied().ok_or("Vulkan shows fewer cards than that"),
            Err(_) => {
                let is_it =
                    |at: &&usize| cards[**at].uuid.as_ref().is_some_and(|it| it.starts_with(entry));
                match own.iter().filter(is_it).collect::<Vec<_>>()[..] {
                    [&only] => Ok(only),
                    _ => Err("no single card is known by that name"),
                }
            }
        };
        entries.into_iter().map(card).collect()
    }
}

fn cannot_tell(name: &str, list: &str, why: &str) -> Error {
    fault(format!(
        "cannot tell which cards {name}={list:?} allows: {why}. Use `backend = cpu`, ask for a whole \
         node, or have Slurm hide other jobs' cards (ConstrainDevices=yes)"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allotment(settings: &str) -> Allotment<impl Fn(&str) -> Option<String>> {
        Allotment(move |name: &str| {
            let mut pairs = settings.split(' ').filter_map(|it| it.split_once('='));
            pairs.find(|it| it.0 == name).map(|it| it.1.to_owned())
        })
    }

    /// Vulkan lists them in another order than their buses have.
    fn four(vendor: u32) -> Vec<Card> {
        let card = |bus: &str| Card {
            vendor,
            model: 1,
            is_discrete: true,
            bus: format!("0000:{bus}:00.0"),
            uuid: Some(format!("GPU-{bus}77")),
        };
        ["c1", "01", "81", "41"].map(card).to_vec()
    }

    #[test]
    fn a_process_gets_the_cards_that_its_variables_name() {
        for (vendor, settings, expected) in [
            (NVIDIA, "", &[0, 1, 2, 3][..]),
            (NVIDIA, "CUDA_VISIBLE_DEVICES=0", &[1]),
            (NVIDIA, "CUDA_VISIBLE_DEVICES=3,1", &[0, 3]),
            (NVIDIA, "CUDA_VISIBLE_DEVICES=2,-1,0", &[2]),
            (NVIDIA, "CUDA_VISIBLE_DEVICES=GPU-417", &[3]),
            (NVIDIA, "CUDA_VISIBLE_DEVICES=", &[]),
            (NVIDIA, "SLURM_JOB_ID=7", &[]),
            (NVIDIA, "SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES=NoDevFiles", &[]),
            (NVIDIA, "SLURM_JOB_ID=7 SLURM_JOB_GPUS=2", &[2]),
            (NVIDIA, "SLURM_JOB_ID=7 SLURM_JOB_GPUS=4,5,6,7", &[0, 1, 2, 3]),
            (NVIDIA, "SLURM_JOB_ID=7 SLURM_JOB_GPUS=0,1 CUDA_VISIBLE_DEVICES=1", &[3]),
            (AMD, "ROCR_VISIBLE_DEVICES=1,3 CUDA_VISIBLE_DEVICES=1,3", &[0, 3]),
            (AMD, "ROCR_VISIBLE_DEVICES=1,3 HIP_VISIBLE_DEVICES=1", &[0]),
            (AMD, "CUDA_VISIBLE_DEVICES=2", &[2]),
            (INTEL, "ZE_AFFINITY_MASK=0", &[1]),
        ] {
            assert_eq!(allotment(settings).among(&four(vendor)).unwrap(), expected, "{settings}");
        }
        let mut laptop = four(NVIDIA)[..1].to_vec();
        laptop.push(Card { vendor: INTEL, ..Card::default() });
        assert_eq!(allotment("CUDA_VISIBLE_DEVICES=0").among(&laptop).unwrap(), [0]);
        assert!(allotment("CUDA_VISIBLE_DEVICES=").among(&laptop).unwrap().is_empty());
    }

    #[test]
    fn cards_that_cannot_be_told_apart_are_refused() {
        let changed = |change: fn(&mut Card)| {
            let mut cards = four(NVIDIA);
            change(&mut cards[2]);
            cards
        };
        for (cards, list, why) in [
            (four(NVIDIA), "4", "fewer cards"),
            (four(NVIDIA), "MIG-12", "MIG"),
            (four(NVIDIA), "GPU-", "no single card"),
            (changed(|it| it.bus.clear()), "1", "PCI addresses"),
            (changed(|it| it.model = 2), "1", "several models"),
            (changed(|it| it.vendor = AMD), "1", "several vendors"),
        ] {
            let settings = format!("SLURM_JOB_ID=7 CUDA_VISIBLE_DEVICES={list}");
            let refusal = allotment(&settings).among(&cards).unwrap_err().to_string();
            assert!(refusal.contains(why), "{refusal}");
        }
    }
}
