//! `apply`, end to end. `data/make.py` makes the files that it reads.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use image::{DynamicImage, ImageBuffer, Luma, Rgba};
use tempfile::TempDir;

pub const GREYS: [f32; 6] = [10.0, 20.0, 30.0, 40.0, 50.0, 60.0];

pub struct Folder(pub TempDir);

impl Folder {
    /// A copy of `data`.
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data")).unwrap()
        {
            let entry = entry.unwrap();
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
        folder
    }

    pub fn apply(&self, args: &str) -> Assert {
        let mut command = Command::new(env!("CARGO_BIN_EXE_convolution_tool"));
        command.args(["--tuning", "none"]);
        command.current_dir(&self.0).args(["apply", "-e"]).args(args.split(' ')).assert()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    pub fn image(&self, name: &str) -> DynamicImage {
        image::load_from_memory(&self.read(name)).unwrap()
    }

    pub fn tiff(&self, name: &str) -> tiff_reader::TiffFile {
        tiff_reader::TiffFile::from_bytes(self.read(name)).unwrap()
    }

    /// Runs `apply`, checks its exit code, and returns what it said on stderr.
    #[track_caller]
    pub fn says(&self, args: &str, code: i32) -> String {
        String::from_utf8_lossy(&self.apply(args).code(code).get_output().stderr).into()
    }

    /// Filters `input` into an array, checks its shape, and returns its values.
    pub fn values(&self, input: &str, options: &str, shape: &[usize]) -> Vec<f32> {
        self.apply(&format!("{input} out.npy --filter {options}")).success();
        let bytes = self.read("out.npy");
        if let Some(data) = bytes.strip_prefix(&engine_common::npy::header("<f8", shape)[..]) {
            return data
                .as_chunks()
                .0
                .iter()
                .map(|&bytes| f64::from_le_bytes(bytes) as f32)
                .collect();
        }
        let data = bytes.strip_prefix(&engine_common::npy::header("<f4", shape)[..]).expect(input);
        data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
    }
}

#[test]
fn stored_forms_give_the_same_values() {
    let folder = Folder::new();
    folder.apply("half.npy grey.BMP --filter box:1").success();
    for name in ["turned.png", "turned.tif", "turned.jpg", "fortran.npy", "half.npy", "grey.BMP"] {
        let slack = if name.ends_with("jpg") { 2.0 } else { 0.0 };
        let values = folder.values(name, "box:1", &[2, 3]);
        assert!(
            values.iter().zip(GREYS).all(|(a, b)| (a - b).abs() <= slack),
            "{name}: {values:?}"
        );
    }
    for name in ["palette.png", "palette.tif", "palette.bmp"] {
        let expected = GREYS.map(|red| [red, 0.0, 255.0]).concat();
        assert_eq!(folder.values(name, "box:1", &[2, 3, 3]), expected, "{name}");
    }
}

#[test]
fn presets_and_files_have_their_weights() {
    let folder = Folder::new();
    folder.write("pair.csv", "\u{feff}1;3\r\n");
    for (options, expected) in [
        ("sobel-x", [40.0, 80.0, 40.0, 40.0, 80.0, 40.0]),
        ("sobel-y", [120.0; 6]),
        ("laplacian", [40.0, 30.0, 20.0, -20.0, -30.0, -40.0]),
        ("sharpen", [-30.0, -10.0, 10.0, 60.0, 80.0, 100.0]),
        ("emboss", [130.0, 170.0, 150.0, 160.0, 200.0, 180.0]),
        ("pair.csv", [40.0, 70.0, 110.0, 160.0, 190.0, 230.0]),
        ("pair.csv --normalize --flip --border constant", [12.5, 22.5, 22.5, 42.5, 52.5, 45.0]),
    ] {
        assert_eq!(folder.values("half.npy", options, &[2, 3]), expected, "{options}");
    }
    // scipy.ndimage.gaussian_filter(GREYS, 1.0)[0, 0]
    assert!((folder.values("half.npy", "gaussian:1", &[2, 3])[0] - 24.8523).abs() < 1e-4);
    assert_eq!(folder.values("half.npy", "fortran.npy --border valid", &[1, 1]), [9100.0]);
}

#[test]
fn depth_and_alpha_are_kept_and_integers_saturate() {
    let folder = Folder::new();
    folder.write("gain", "1.6");
    let pixel = |x: u32, _| Rgba([1, 1000, 60_000, 7 + x as u16]);
    DynamicImage::from(ImageBuffer::from_fn(3, 1, pixel))
        .save(folder.0.path().join("deep.png"))
        .unwrap();
    folder.apply("deep.png out.png --filter gain --depth 16").success();
    assert_eq!(folder.image("out.png").as_rgba16().unwrap()[(2, 0)], Rgba([2, 1600, 65_535, 9]));
    folder.apply("deep.png out.TIFF --filter gain --depth 16").success();
    let pixels = folder.tiff("out.TIFF").read_image::<u16>(0).unwrap();
    assert_eq!(pixels.as_slice().unwrap()[8..], [2, 1600, 65_535, 9]);
    folder.apply("deep.png out.bmp --filter gain --depth 8").success();
    assert_eq!(folder.image("out.bmp").as_rgba8().unwrap()[(0, 0)], Rgba([0, 6, 255, 0]));

    folder.write("row", "1 1 1");
    assert_eq!(
        folder.values("deep.png", "row --border valid --alpha keep", &[1, 1, 4]),
        [3.0, 3e3, 18e4, 8.0]
    );
    folder.apply("half.npy out.png --filter laplacian --depth 8").success();
    assert_eq!(folder.image("out.png").as_bytes(), [40, 30, 20, 0, 0, 0]);

    DynamicImage::from(folder.image("deep.png").to_luma_alpha16())
        .save(folder.0.path().join("veil.png"))
        .unwrap();
    folder.apply("veil.png veil.tif --filter box:1").success();
    assert_eq!(
        folder.values("veil.tif", "box:1", &[1, 3, 2]),
        folder.values("veil.png", "box:1", &[1, 3, 2])
    );
}

#[test]
fn bad_input_is_named_and_loses_nothing() {
    let folder = Folder::new();
    let noise = ImageBuffer::from_fn(64, 64, |x, y| Luma([(x * y * 37 % 251) as u8]));
    noise.save(folder.0.path().join("whole.png")).unwrap();
    for name in ["cut.png", "cut.jpg", "cut.tif", "cut.bmp"] {
        folder.apply(&format!("whole.png {name} --filter box:1")).success();
        let whole = folder.read(name);
        folder.write(name, &whole[..whole.len() * 2 / 3]);
    }
    let mut huge = folder.read("palette.bmp");
    huge[18..26].copy_from_slice(&[30_000_u32.to_le_bytes(); 2].concat());
    folder.write("huge.bmp", huge);
    folder.write("cut.npy", &folder.read("half.npy")[..130]);
    for (name, text) in
        [("empty.png", ""), ("ragged", "1 2\n3"), ("nan", "1 nan"), ("out.png", "old")]
    {
        folder.write(name, text);
    }
    for (input, filter, cause) in [
        ("cut.png", "box:3", "truncated"),
        ("cut.jpg", "box:3", "truncated"),
        ("cut.tif", "box:3", "truncated"),
        ("cut.bmp", "box:3", "truncated"),
        ("cut.npy", "box:3", "truncated"),
        ("empty.png", "box:3", "empty"),
        ("huge.bmp", "box:3", "past the limit"),
        ("make.py", "box:3", "not PNG, JPEG, TIFF, BMP or .npy"),
        ("half.npy", "ragged", "ragged"),
        ("half.npy", "nan", "not finite"),
        ("half.npy", "blur", "no such file"),
        ("half.npy", "box:1 --filter box:1", "--then"),
        ("out.png", "box:1", "same file"),
        ("half.npy", "box:0", "from 1 to"),
        ("half.npy", "gaussian:1e9", "sigma"),
        ("half.npy", "sobel-x --normalize", "sum to 0"),
        ("half.npy", "box:3 --border valid", "no valid region"),
    ] {
        let run = folder.apply(&format!("{input} out.png --filter {filter}")).code(2);
        let message = String::from_utf8_lossy(&run.get_output().stderr);
        assert!(
            message.contains(cause) && message.lines().count() == 1,
            "{input} {filter}: {message}"
        );
        assert_eq!(folder.read("out.png"), b"old");
    }
}

/// Each build of a kernel file has one line in the build log.
#[test]
fn small_images_of_many_sizes_share_a_build() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_convolution_tool"));
    command
        .current_dir(&folder)
        .args("--build-log apply --filter gaussian:2 --into out".split(' '));
    for side in 1..=40 {
        let (name, pixels) = (format!("{side}.png"), vec![7; side * (100 - side)]);
        let file = std::fs::File::create(folder.path().join(&name)).unwrap();
        let encoder = png::Encoder::new(file, side as u32, 100 - side as u32);
        encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
        command.arg(name);
    }
    let run = command.assert().success();
    assert_eq!(String::from_utf8_lossy(&run.get_output().stderr).matches("Build log").count(), 1);
}
