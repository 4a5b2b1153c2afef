//! Splitting and joining records: the library on a real driver, against the host.

use std::io::{self, Read};

use layout_engine::{KERNELS, Record, Rung, Splitter, reference};
use rand::Rng;
use sdk_common::{Compiler, Error, memory};

/// With buffers of 40 kB, so that a few thousand records take several pieces.
fn splitter(record: &Record, rung: Rung) -> Splitter {
    let mut device = sdk_common::default_device().unwrap();
    (device.limits.buffer_bytes, device.limits.local_bytes) = (40_000, 32 << 10);
    let queue = device.open().unwrap();
    Splitter::build(&Compiler::new(KERNELS), &device, &queue, record, Some(rung)).unwrap()
}

#[test]
fn the_reference_picks_out_each_field() {
    let record = Record::new(4, &[(3, 1), (0, 2)]).unwrap();
    assert_eq!(reference::split(&record, b"ab.Cde.F"), [&b"CF"[..], b"abde"]);
}

#[test]
fn every_rung_splits_and_joins_awkward_records() {
    let records = [
        Record::packed(&[1]),
        Record::packed(&[4, 4, 4, 8, 3]),
        Record::new(32, &[(16, 8), (0, 1), (4, 4), (26, 2)]),
        Record::packed(&[3, 4, 1].repeat(20)),
        Record::packed(&[4000, 96]),
        Record::packed(&[4093, 2]),
    ];
    for record in records.map(Result::unwrap) {
        for rung in [Rung::Plain, Rung::Gpu, Rung::Cpu] {
            let mut splitter = splitter(&record, rung);
            for count in [0, 1, 50_001 / record.bytes()] {
                let mut bytes = vec![0; count * record.bytes()];
                sdk_common::seeded(1).fill_bytes(&mut bytes);
                let columns = splitter.split(&bytes).unwrap();
                assert!(columns == reference::split(&record, &bytes), "{rung} {count} {record:?}");

                let is_padding =
                    |i: usize| !record.fields().iter().any(|f| f.contains(&(i % record.bytes())));
                (0..bytes.len()).filter(|&i| is_padding(i)).for_each(|i| bytes[i] = 0);
                assert!(splitter.join(&columns).unwrap() == bytes, "{rung} {count} {record:?}");

                // The caller's slices may hold anything, and start at any address.
                let mut joined = vec![0xff; bytes.len() + 1];
                splitter.join_into(&columns, &mut joined[1..]).unwrap();
                let mut again = Vec::from_iter(columns.iter().map(|old| vec![0xff; old.len()]));
                splitter.split_into(&joined[1..], &mut again).unwrap();
                assert!(joined[1..] == bytes && again == columns, "{rung} {count} {record:?}");
            }
        }
    }
}

#[test]
fn bad_layouts_and_lengths_are_refused() {
    for (bytes, fields, cause) in [
        (0, &[][..], "not 1 to 4096"),
        (4097, &[(0, 1)], "not 1 to 4096"),
        (8, &[], "needs a field"),
        (8, &[(4, 5)], "ends past"),
        (8, &[(4, usize::MAX)], "ends past"),
        (8, &[(4, 0)], "is empty"),
        (8, &[(0, 4), (3, 2)], "overlaps"),
    ] {
        assert!(Record::new(bytes, fields).unwrap_err().to_string().contains(cause), "{cause}");
    }
    let mut splitter = splitter(&Record::packed(&[1]).unwrap(), Rung::Cpu);
    let queue = sdk_common::default_device().unwrap().open().unwrap();
    let [records, columns] =
        [100, splitter.columns_len(100) - 1].map(|len| memory::buffer(&queue, len).unwrap());
    assert!(matches!(splitter.enqueue_split(&records, &columns, 100), Err(Error::Input(_))));
    assert!(matches!(splitter.join(&[[1], [2]]), Err(Error::Input(_))));
    assert!(matches!(splitter.join_into(&[[1, 2]], &mut [0; 3]), Err(Error::Input(_))));
    assert!(matches!(splitter.split_into(&[1, 2], &mut [[0; 1]]), Err(Error::Input(_))));
}

#[test]
fn a_failure_at_either_end_stops_the_stream() {
    let mut splitter = splitter(&Record::packed(&[1]).unwrap(), Rung::Cpu);
    let short = splitter.split_stream(1 << 40, io::repeat(1).take(99_999), |_, _| Ok(()), true);
    assert!(short.unwrap_err().to_string().starts_with("cannot read the records"));
    let full = splitter.join_stream(1 << 40, |_, _| Ok(()), &mut [0; 99_999][..], true);
    assert!(full.unwrap_err().to_string().starts_with("cannot write the records"));
}
