//! Ten times the work costs about ten times the time, and a streaming tool no more memory.
//! These catch a wrong order of growth. They say nothing about speed.

use crate::support::Scratch;

const KEY: &str = "000102030405060708090a0b0c0d0e0f";

/// Waits for the program `$pid` to end, and leaves its peak memory in `$peak`, in KiB. A sample does its
/// work in a child process, which is the one that has threads.
const WATCH: &str = "while grep -qs VmHWM /proc/$pid/status; do for child in $(cat /proc/$pid/task/$pid/children); do
    grep -qs '^Threads:.1$' /proc/$child/status || { line=($(grep -s VmHWM /proc/$child/status)) && peak=${line[1]}; }
    done; sleep 0.02; done";

/// What the allocator and the driver may add in a longer run.
const SLACK_KIB: f64 = (16 << 10) as f64;

/// Processor seconds, which other programs disturb little, and peak memory in KiB.
fn cost(scratch: &Scratch, line: &str) -> [f64; 2] {
    // The first run fills the driver's cache of compiled kernels.
    let line = format!("{line} --device cpu -e -q");
    scratch.run(&line).code(0);
    let script = format!(
        "{line} & pid=$!; {WATCH}; wait $pid && echo $peak $(cut -d' ' -f16,17 /proc/$$/stat) $(getconf CLK_TCK)"
    );
    let output = scratch.run(script).code(0).stdout;
    let figures = output.split_whitespace().map(|figure| figure.parse().unwrap());
    let [peak, user, system, ticks]: [f64; 4] = Vec::from_iter(figures).try_into().unwrap();
    [(user + system) / ticks, peak]
}

/// `cost_at` takes a multiple of the usual size.
fn assert_growth(name: &str, streams: bool, cost_at: impl Fn(usize) -> [f64; 2]) {
    let ([seconds, kib], [more_seconds, more_kib]) = (cost_at(1), cost_at(10));
    let costs =
        format!("{name}: {seconds} s and {kib} KiB, then {more_seconds} s and {more_kib} KiB");
    // Caches and page faults favour the small run, but a quadratic step would make it 100.
    assert!(more_seconds < 25.0 * seconds, "{costs}");
    assert!(!streams || more_kib < kib + SLACK_KIB, "{costs}");
}

#[test]
fn lessons_at_ten_times_the_size() {
    for (start, usual) in [
        ("aes_encrypt --size", 32 << 20),
        ("convolution -y", 2048),
        ("soa_aos -n", 4096),
        ("static_cpp -n", 1 << 20),
        ("multi_device -n", 1 << 16),
        ("starter -n", 1 << 22),
    ] {
        assert_growth(start, false, |times| {
            cost(&Scratch::new(), &format!("{start} {} -i 1", times * usual))
        });
    }
}

#[test]
fn tools_at_ten_times_the_size() {
    for (tool, streams) in [
        (&*format!("aes_encrypt encrypt --key {KEY} --iv {KEY}"), true),
        ("soa_aos transpose", true),
        ("convolution apply --filter gaussian:2", false),
    ] {
        assert_growth(tool, streams, |times| {
            let (scratch, rows) = (Scratch::new(), 4096 * times);
            let header =
                format!("{{'descr': '<u4', 'fortran_order': False, 'shape': ({rows}, 4096), }}");
            let start = format!(r#"printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{header}""#);
            let data = format!("head -c {} /dev/urandom", 4 * rows * 4096);
            scratch.run(format!("({start}; {data}) > in.npy")).code(0);
            cost(&scratch, &format!("{tool} in.npy out.npy"))
        });
    }
}

#[test]
fn past_4_gib_equals_openssl_in_constant_memory() {
    let iv = "0000000000000000fffffffff0000001";
    let peak_kib = |bytes: u64| -> f64 {
        let zeros = format!("head -c {bytes} /dev/zero");
        let ours = format!("aes_encrypt -q --device all encrypt --key {KEY} --iv {iv} - -");
        let theirs = format!("openssl enc -aes-128-ctr -K {KEY} -iv {iv}");
        let script = format!(
            "mkfifo pipe; {ours} < <({zeros}) > pipe & pid=$!; {zeros} | {theirs} | cmp - pipe & {WATCH}; wait $! && echo $peak"
        );
        Scratch::new().run(script).code(0).stdout.trim().parse().unwrap()
    };
    let (small, large) = (peak_kib(430 << 20), peak_kib((1 << 32) + (4 << 20) + 5));
    assert!(large < small + SLACK_KIB && large < 512e3, "{small} KiB, then {large} KiB");
}
