//! The library on a real driver, against published answers and RustCrypto.

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use aes_engine::{AesProgram, Cipher, Engine, KERNELS, Mode, Rung, Settings, reference};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rand::Rng;
use sdk_common::{Compiler, Error, memory};

fn random_bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    sdk_common::seeded(len as u64).fill_bytes(&mut bytes);
    bytes
}

/// Checks each (cipher, input, expected) on every rung that the device supports.
fn assert_on_every_rung(cases: &[(Cipher, Vec<u8>, Vec<u8>)]) {
    let device = sdk_common::default_device().unwrap();
    let (compiler, queue) = (Compiler::new(KERNELS), device.open().unwrap());
    for &rung in Rung::ALL {
        for (index, (cipher, input, expected)) in cases.iter().enumerate() {
            let program =
                match AesProgram::build(&compiler, &queue.context(), &device, cipher, Some(rung)) {
                    Err(Error::Unavailable(_)) if matches!(rung, Rung::Nvidia | Rung::X86) => break,
                    other => other.unwrap(),
                };
            // A spare block shows a write past the end.
            let output = memory::buffer(&queue, input.len() + 16).unwrap();
            memory::poison(&output).unwrap();
            let buffer = memory::upload(&queue, input).unwrap();
            let mut kernel = program.kernel(&queue, cipher).unwrap();
            kernel.enqueue(&buffer, &output, input.len(), 0).unwrap().wait_for().unwrap();
            let actual = memory::download(&output).unwrap();
            assert!(actual == [expected, &[0xff; 16][..]].concat(), "{rung}, case {index}");
        }
    }
}

#[test]
fn published_answers_on_every_rung() {
    let mut cases = Vec::new();
    for line in include_str!("../vectors.txt").lines().filter(|line| !line.starts_with('#')) {
        let fields: Vec<_> = line.split(' ').map(|f| hex::decode(f).unwrap_or_default()).collect();
        let [_, key, iv, plain, secret] = fields.try_into().unwrap();
        let mode = iv.try_into().map_or(Mode::Ecb { pad: false }, |iv| Mode::Ctr { iv });
        cases.push((Cipher::encrypt(&key, mode).unwrap(), plain.clone(), secret.clone()));
        cases.push((Cipher::decrypt(&key, mode).unwrap(), secret, plain));
    }
    assert_eq!(cases.len(), 18);
    assert_on_every_rung(&cases);
}

#[test]
fn every_rung_carries_and_wraps_the_counter() {
    let input = random_bytes(16 * 9001);
    let cases = [8, 16, 24, 32, 64, 96, 128].map(|bits| {
        let iv = (u128::MAX >> (128 - bits)).wrapping_sub(bits + 2000).to_be_bytes();
        let cipher = Cipher::encrypt(&[5; 16], Mode::Ctr { iv }).unwrap();
        let mut expected = input.clone();
        reference::apply(&cipher, 0, &mut expected);
        (cipher, input.clone(), expected)
    });
    assert_on_every_rung(&cases);
}

fn engine(cipher: &Cipher, devices: usize, chunk_bytes: usize) -> Engine {
    // One device listed several times gets several contexts, just as different ones would.
    let devices = vec![sdk_common::default_device().unwrap(); devices];
    let mut settings = Settings::default();
    settings.chunk_bytes = chunk_bytes;
    // A compiler keeps its programs, so the engines of one test share them.
    static COMPILER: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(KERNELS));
    Engine::new(&COMPILER, &devices, cipher, settings).unwrap()
}

/// Gives a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = buffer.len().min(7);
        self.0.read(&mut buffer[..len])
    }
}

fn modes() -> impl Strategy<Value = Mode> {
    let carries = (1..=16_u32, 0..40_u128, any::<u128>()).prop_map(|(bytes, before, high)| {
        Mode::Ctr { iv: ((high | u128::MAX >> (128 - 8 * bytes)) - before).to_be_bytes() }
    });
    prop_oneof![any::<bool>().prop_map(|pad| Mode::Ecb { pad }), carries]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn streams_equal_the_reference_however_they_are_cut(
        len in prop_oneof![0..50_usize, (0..9_usize).prop_map(|n| 64 * n), 0..5000_usize],
        key in select(&[16_usize, 24, 32][..]).prop_map(random_bytes),
        mode in modes(),
        chunk_bytes in prop_oneof![Just(64), 1..2000_usize],
        devices in 1..=3_usize,
    ) {
        let plain = random_bytes(if mode == (Mode::Ecb { pad: false }) { len / 16 * 16 } else { len });
        let cipher = Cipher::encrypt(&key, mode).unwrap();
        let mut expected = plain.clone();
        if mode == (Mode::Ecb { pad: true }) {
            expected.resize(len / 16 * 16 + 16, 16 - (len % 16) as u8);
        }
        reference::apply(&cipher, 0, &mut expected);

        let mut secret = Vec::new();
        let taken = engine(&cipher, devices, chunk_bytes).stream_with(&cipher, Trickle(&plain), &mut secret).unwrap();
        prop_assert_eq!(&secret, &expected);
        prop_assert_eq!((taken.len(), taken.iter().sum::<u64>()), (devices, plain.len() as u64));

        let inverse = Cipher::decrypt(&key, mode).unwrap();
        prop_assert_eq!(engine(&inverse, 1, chunk_bytes).process_with(&inverse, &secret).unwrap(), plain);
    }
}

#[test]
fn each_message_has_its_own_key_and_iv_on_every_worker() {
    let cipher = |number| Cipher::encrypt(&[number; 16], Mode::Ctr { iv: [!number; 16] }).unwrap();
    let (mut engine, plain) = (engine(&cipher(0), 2, 256), random_bytes(16 * 999));
    for number in [1, 2, 2, 0, 3, 4, 5] {
        let (mut expected, mut blocks) = (plain.clone(), vec![0; plain.len()]);
        reference::apply(&cipher(number), 0, &mut expected);
        assert!(engine.process_with(&cipher(number), &plain).unwrap() == expected);
        let mut piped = Vec::new();
        engine
            .stream_pipe_with(&cipher(number), io::Cursor::new(plain.clone()), &mut piped)
            .unwrap();
        assert!(piped == expected);
        let taken = engine.process_blocks(&cipher(number), &plain, &mut blocks, None).unwrap();
        assert!(blocks == expected && taken.iter().sum::<u64>() == plain.len() as u64);
    }
    assert_eq!(
        engine.process_blocks(&cipher(1), &[0; 32], &mut [0; 32], Some(1)).unwrap(),
        [0, 32]
    );

    let longer = Cipher::encrypt(&[1; 32], Mode::Ctr { iv: [0; 16] }).unwrap();
    assert!(
        engine.process_with(&longer, b"").unwrap_err().to_string().contains("another key size")
    );
}

/// A CPU works on the slices in place, and its kernel has a separate path up to the first cache line.
#[test]
fn slices_may_start_at_any_block_of_a_cache_line() {
    let iv = (u128::from(u32::MAX) - 1000).to_be_bytes();
    let cipher = Cipher::encrypt(&[1; 16], Mode::Ctr { iv }).unwrap();
    let (mut engine, plain) = (engine(&cipher, 1, 1 << 20), random_bytes(16 * 5010));
    let mut memory = vec![0; plain.len()];
    for (from, to, len) in (0..16).flat_map(|n| [2, 5003].map(|len| (n / 4, n % 4, 16 * len))) {
        let (input, output) = (&plain[16 * from..][..len], &mut memory[16 * to..][..len]);
        let mut expected = input.to_vec();
        reference::apply(&cipher, 0, &mut expected);
        engine.process_blocks(&cipher, input, output, None).unwrap();
        assert!(*output == expected, "{len} bytes from block {from} to block {to}");
    }
}

#[test]
fn bad_padding_and_partial_blocks_are_refused() {
    let raw = Cipher::encrypt(&[1; 16], Mode::Ecb { pad: false }).unwrap();
    let padded = Cipher::decrypt(&[1; 16], Mode::Ecb { pad: true }).unwrap();
    let mut unpad = engine(&padded, 1, 64);
    for end in [[0, 0], [17, 17], [3, 2], [255, 255]] {
        let mut data = [&[17; 62][..], &end].concat();
        reference::apply(&raw, 0, &mut data);
        assert!(
            unpad.process_with(&padded, &data).unwrap_err().to_string().contains("bad padding")
        );
    }
    assert!(unpad.process_with(&padded, &[]).unwrap_err().to_string().contains("empty"));
    assert!(unpad.process_with(&padded, &[0; 99]).unwrap_err().to_string().contains("3 of 16"));
    assert!(
        engine(&raw, 1, 64)
            .process_with(&raw, &[0; 65])
            .unwrap_err()
            .to_string()
            .contains("1 of 16")
    );
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("unplugged"))
    }
}

#[test]
fn a_failure_half_way_stops_every_worker() {
    let cipher = Cipher::encrypt(&[1; 16], Mode::Ctr { iv: [0; 16] }).unwrap();
    let mut engine = engine(&cipher, 3, 64);
    let error = engine
        .stream_with(&cipher, io::repeat(1).take(1000).chain(Broken), io::sink())
        .unwrap_err();
    assert_eq!(error.to_string(), "cannot read the input: unplugged");

    // The input never ends, so only the full output can stop this.
    let full: &mut (dyn Write + Send) = &mut &mut [0; 1000][..];
    let error = engine.stream_with(&cipher, io::repeat(1), full).unwrap_err();
    assert!(error.to_string().starts_with("cannot write the output"));
    assert_eq!(engine.process_with(&cipher, &[0; 100]).unwrap().len(), 100);
}

#[test]
fn pipes_give_the_same_results_and_errors() {
    let cipher = Cipher::encrypt(&[1; 16], Mode::Ctr { iv: [0; 16] }).unwrap();
    let mut engine = engine(&cipher, 2, 100_000);
    for len in [0, 1, 1 << 16, 5_000_003] {
        let (mut data, mut secret) = (random_bytes(len), Vec::new());
        engine.stream_pipe_with(&cipher, io::Cursor::new(data.clone()), &mut secret).unwrap();
        reference::apply(&cipher, 0, &mut data);
        assert!(secret == data, "{len} bytes");
    }
    let error = engine
        .stream_pipe_with(&cipher, io::repeat(1).take(999).chain(Broken), io::sink())
        .unwrap_err();
    assert_eq!(error.to_string(), "cannot read the input: unplugged");
}

struct Panics;

impl Read for Panics {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        panic!("in the reader")
    }
}

impl Write for Panics {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        panic!("in the writer")
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The failure cuts the input off in the middle of a block, which must not be blamed for it.
#[test]
fn a_stalled_pipe_reports_the_failure_itself() {
    let cipher = Cipher::encrypt(&[1; 16], Mode::Ecb { pad: false }).unwrap();
    let mut engine = engine(&cipher, 1, 64);
    for _ in 0..20 {
        let (stalled, mut open_end) = io::pipe().unwrap();
        open_end.write_all(&[1; 100]).unwrap();
        let error = engine.stream_pipe_with(&cipher, stalled, &mut [0; 9][..]).unwrap_err();
        assert!(error.to_string().starts_with("cannot write the output"), "{error}");
    }
}

#[test]
fn a_panic_at_either_end_of_a_pipe_is_no_hang() {
    let cipher = Cipher::encrypt(&[1; 16], Mode::Ctr { iv: [0; 16] }).unwrap();
    let mut engine = engine(&cipher, 1, 64);
    let error = engine.stream_pipe_with(&cipher, Panics, io::sink()).unwrap_err();
    assert_eq!(error.to_string(), "cannot read the input: the reader panicked");

    let (stalled, mut open_end) = io::pipe().unwrap();
    open_end.write_all(&[1; 100]).unwrap();
    assert!(
        catch_unwind(AssertUnwindSafe(|| engine.stream_pipe_with(&cipher, stalled, Panics)))
            .is_err()
    );
}

#[test]
fn sixteen_threads_at_once() {
    std::thread::scope(|scope| {
        for thread in 0..16 {
            scope.spawn(move || {
                let cipher = Cipher::encrypt(&[thread; 16], Mode::Ctr { iv: [1; 16] }).unwrap();
                let mut data = random_bytes(999);
                let secret = engine(&cipher, 1, 256).process_with(&cipher, &data).unwrap();
                reference::apply(&cipher, 0, &mut data);
                assert_eq!(secret, data);
            });
        }
    });
}
