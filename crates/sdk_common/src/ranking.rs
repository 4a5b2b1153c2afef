//! Ranking candidates by their time, on a machine whose times are noisy.

use crate::error::Result;

/// Besides the default, up to this many candidates are timed again. Each must have taken at most
/// `NEAR` times as long as the best.
const FINALISTS: usize = 4;
const NEAR: f64 = 1.5;

/// The default is timed first, before the device has warmed up. So it is timed again unless it took
/// this many times as long as the best.
const FAR: f64 = 10.0;

/// The best candidates are timed again in this many rounds, so that a moment of other activity on the
/// machine does not decide the result.
const ROUNDS: usize = 3;
pub const RUNS_PER_ROUND: usize = 7;

/// A smaller speed-up over the default may be noise, or may hold for only one size.
const LEAST_GAIN: f64 = 1.1;

/// The time of a launch varies by this many seconds, so on a tiny job noise can look like any speed-up.
const LEAST_SAVING: f64 = 20e-6;

pub struct Contender<T> {
    /// Its place among the candidates. The default is 0.
    pub index: usize,
    pub result: T,
    /// The default's time divided by its own.
    pub speed_up: f64,
    pub is_winner: bool,
    rounds: usize,
}

/// Ranks `count` candidates, the fastest first. `measure` gets a candidate's index, and whether this is
/// one of the final rounds. It returns `None` to pass over a candidate other than the default.
/// `seconds` is infinite for a wrong result. There is one winner, unless every finalist was wrong.
pub fn rank<T>(
    count: usize,
    mut measure: impl FnMut(usize, bool) -> Result<Option<T>>,
    seconds: impl Fn(&T) -> f64,
) -> Result<Vec<Contender<T>>> {
    let mut field = Vec::new();
    for index in 0..count {
        let result = measure(index, false)?;
        field.extend(result.map(|result| Contender {
            index,
            result,
            speed_up: 1.0,
            is_winner: false,
            rounds: 0,
        }));
    }
    let time = |contender: &Contender<T>| seconds(&contender.result);
    field[1..].sort_by(|a, b| time(a).total_cmp(&time(b)));
    let best = field.iter().map(time).fold(f64::MAX, f64::min);
    for _ in 0..ROUNDS {
        let is_near = |contender: &&mut Contender<T>| {
            time(contender) <= best * if contender.index == 0 { FAR } else { NEAR }
        };
        for contender in field.iter_mut().take(1 + FINALISTS).filter(is_near) {
            let Some(result) = measure(contender.index, true)? else { continue };
            if contender.rounds == 0
                || seconds(&result).is_infinite()
                || seconds(&result) < time(contender)
            {
                contender.result = result;
            }
            contender.rounds += 1;
        }
    }

    let default = time(&field[0]);
    field.sort_by(|a, b| time(a).total_cmp(&time(b)));
    let best = field.iter().find(|contender| contender.rounds > 0 && time(contender).is_finite());
    let is_clear =
        |best: &Contender<T>| (LEAST_GAIN * time(best)).max(LEAST_SAVING + time(best)) < default;
    let winner = best.map(|best| if is_clear(best) { best.index } else { 0 });
    for contender in &mut field {
        (contender.speed_up, contender.is_winner) =
            (default / time(contender), winner == Some(contender.index));
    }
    Ok(field)
}
