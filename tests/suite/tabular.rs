//! The tabular agents' updates and policies, against values worked out by hand. The tests read the
//! tables from the saved agent.

use loopcast::{Agent, Technique};
use serde_json::Value;

use crate::generate::Dice;

/// α = γ = 1/2 and β = 1/4 keep every value exact. After a step of 1 s, a step of s earns 5 − s.
const EXACT: &str = "alpha=0.5,gamma=0.5,beta=0.25,reward=flexibility,tolerance=5";

fn agent(description: &str, actions: usize, seed: u64) -> Agent {
    Agent::tabular(&Technique::portfolio()[..actions], description, seed).unwrap()
}

fn action(agent: &Agent) -> usize {
    Technique::portfolio().iter().position(|&it| it == agent.pick()).unwrap()
}

fn state(agent: &Agent) -> Value {
    serde_json::from_str::<Value>(&agent.save()).unwrap()["state"]["mind"]["tabular"].take()
}

fn tables(agent: &Agent) -> [[f64; 2]; 2] {
    serde_json::from_value(state(agent)["q"].take()).unwrap()
}

fn best(values: [f64; 2]) -> Option<usize> {
    (values[0] != values[1]).then_some(usize::from(values[1] > values[0]))
}

/// An agent whose action 0 earned 4, whose action 1 then earned 2, and whose action 0 then earned −2.
fn after_three_steps(update: &str, policy: &str) -> Agent {
    let with_those_picks = |seed| {
        let mut agent = agent(&format!("{update}:{EXACT},policy={policy}"), 2, seed);
        let step = |(pick, seconds)| action(&agent) == pick && agent.report(seconds).is_ok();
        [(0, 1.0), (1, 3.0), (0, 7.0)].into_iter().all(step).then_some(agent)
    };
    (0..1000).find_map(with_those_picks).expect("some seed gives those picks")
}

#[test]
fn q_learning_looks_to_the_best_value() {
    // (4 + 0)/2 = 2; (2 + 2/2)/2 = 1.5; 2 + (−2 + 2/2 − 2)/2 = 0.5
    assert_eq!(tables(&after_three_steps("q-learning", "epsilon-greedy"))[0], [0.5, 1.5]);
}

#[test]
fn sarsa_looks_to_its_next_pick() {
    // Picks alternate: (4 + 0)/2 = 2; (2 + 2/2)/2 = 1.5; 2 + (−2 + 1.5/2 − 2)/2 = 0.375
    assert_eq!(tables(&after_three_steps("sarsa", "explore-first,rounds=9"))[0], [0.375, 1.5]);

    // It keeps to that pick, even where the update has made the other action the better.
    let (mut sarsa, mut dice) = (agent(&format!("sarsa:{EXACT}"), 2, 1), Dice::new(1));
    let mut overtaken = 0;
    for _ in 0..200 {
        let before = best(tables(&sarsa)[0]);
        sarsa.report(dice.log(1.0, 20.0)).unwrap();
        assert!(before.is_none_or(|it| it == action(&sarsa)));
        overtaken += u32::from(best(tables(&sarsa)[0]) != before);
    }
    assert!(overtaken > 10, "{overtaken}");
}

#[test]
fn expected_sarsa_looks_to_the_policys_mean() {
    // The better action has a chance of 3/4. So 2; (2 + 1.5/2)/2 = 1.375;
    // and with a mean of 1.5 + 1.375/4 = 1.84375, 2 + (−2 + 0.921875 − 2)/2 = 0.4609375.
    let agent = after_three_steps("expected-sarsa", "epsilon-greedy,epsilon=0.5");
    assert_eq!(tables(&agent)[0], [0.4609375, 1.375]);
}

#[test]
fn qv_learning_looks_to_the_states_value() {
    // V goes 0, 1, 1.375, 0.703125, and Q 2; (2 + 1/2)/2 = 1.25; 2 + (−2 + 0.6875 − 2)/2.
    let agent = after_three_steps("qv-learning", "epsilon-greedy");
    assert_eq!(tables(&agent)[0], [0.34375, 1.25]);
    assert_eq!(state(&agent)["v"], 0.703125);
}

#[test]
fn double_q_learning_judges_one_tables_best_by_the_other() {
    let description = format!("double-q-learning:{EXACT},policy=epsilon-greedy,epsilon=1");
    let (mut agent, mut dice, mut updates) = (agent(&description, 2, 1), Dice::new(2), [0; 2]);
    agent.report(1.0).unwrap();
    for _ in 0..400 {
        let (mut expected, pick, seconds) = (tables(&agent), action(&agent), dice.log(1.0, 9.0));
        agent.report(seconds).unwrap();
        let table = usize::from(tables(&agent)[0] == expected[0]);
        let Some(own_best) = best(expected[table]) else { continue };
        let target = (5.0 - seconds) + expected[1 - table][own_best] / 2.0;
        expected[table][pick] += (target - expected[table][pick]) / 2.0;
        assert_eq!(tables(&agent), expected);
        updates[table] += 1;
    }
    assert!(updates.iter().all(|count| (160..240).contains(count)), "{updates:?}");
}

#[test]
fn policies_pick_with_the_chances_worked_out_by_hand() {
    // Each value is the action's last reward: 0, −2, 0 and −2.
    let picks = |policy: &str| -> Vec<usize> {
        let description = format!("q-learning:alpha=1,gamma=0,reward=time,policy={policy}");
        let mut agent = agent(&description, 4, 1);
        let step = |_| {
            let pick = action(&agent);
            agent.report([1.0, 3.0][pick % 2]).unwrap();
            pick
        };
        (0..40_000).map(step).collect()
    };
    let softmax = format!("softmax,temperature={}", 1.0 / 2f64.ln());
    for (policy, chances) in [
        ("greedy", [0.5, 0.0]),
        ("explore-first,rounds=2", [0.5, 0.0]),
        ("epsilon-greedy,epsilon=0.2", [0.45, 0.05]),
        (&softmax, [0.4, 0.1]),
    ] {
        let picks = picks(policy);
        for action in 0..4 {
            let share = picks.iter().filter(|&&it| it == action).count() as f64 / 40_000.0;
            assert!((share - chances[action % 2]).abs() < 0.01, "{policy}: {action} has {share}");
        }
    }
    let explored = picks("explore-first,rounds=2");
    assert_eq!(explored[..8], [0, 1, 2, 3, 0, 1, 2, 3]);
    assert!(explored[8..].iter().all(|pick| pick % 2 == 0));
}
