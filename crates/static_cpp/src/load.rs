//! Choosing a route, and building the kernels by it.

use ocl::{Context, Program};
use sdk_common::{Compiler, DeviceInfo, Error, Image, Result};

use crate::{Route, SOURCE, clang, images};

/// Builds the kernels by `route`, or with `None` by the first route that the device and this
/// machine support. The next route is tried only if a feature or a tool is missing. A failed build
/// is an error.
pub fn build(
    compiler: &Compiler,
    context: &Context,
    device: &DeviceInfo,
    route: Option<Route>,
) -> Result<(Program, Route)> {
    let mut reasons = Vec::new();
    for &route in Route::ALL.iter().filter(|&&other| route.is_none_or(|route| route == other)) {
        if let Some(lack) = route.lack(device) {
            reasons.push(format!("{route} needs a device with {lack}"));
            continue;
        }
        let translate = |source: &str, flags: &str| translate(route, compiler, source, flags);
        match compiler.build_image(
            context,
            &[device],
            SOURCE,
            &format!("--route {route}"),
            translate,
        ) {
            Ok(program) => return Ok((program, route)),
            Err(Error::Unavailable(reason)) => reasons.push(format!("{route} {reason}")),
            Err(Error::Build { file, log, .. }) => {
                return Err(Error::Build { file, log, device: device.name.clone() });
            }
            Err(error) => return Err(error),
        }
    }
    Err(Error::Unavailable(format!(
        "C++ has no route to {}: {}\ninstall what is missing, or a driver that has a route, such as PoCL",
        device.name,
        reasons.join("; ")
    )))
}

/// What to give the driver, and its build options.
fn translate(
    route: Route,
    compiler: &Compiler,
    source: &str,
    flags: &str,
) -> Result<(Image, String)> {
    if route == Route::Driver {
        return Ok((Image::Source(source.into()), format!("-cl-std=CLC++ {flags}")));
    }
    let bytes = match images::embedded(route, source, flags) {
        Some(image) => image.to_vec(),
        None => clang::compile(route, source, flags, compiler)?,
    };
    Ok(match route {
        Route::Spirv => (Image::Il(bytes), String::new()),
        Route::Spir => (Image::Binaries(vec![bytes]), "-x spir -spir-std=1.2".into()),
        _ => (Image::Binaries(vec![bytes]), String::new()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_follow_capabilities() {
        let mut device = sdk_common::default_device().unwrap();
        for (extension, language, expected) in [
            ("cl_ext_cxx_for_opencl", "SPIR-V_1.0", Some(Route::Driver)),
            ("cl_khr_spir", "SPIR-V_1.2", Some(Route::Spirv)),
            ("cl_nv_compiler_options", "", Some(Route::Ptx)),
            ("cl_khr_spir", "", Some(Route::Spir)),
            ("cl_khr_spirv_linkonce_odr", "", None),
        ] {
            (device.extensions, device.intermediate_languages) =
                (vec![extension.into()], vec![language.into()]);
            assert_eq!(
                Route::ALL.iter().copied().find(|route| route.lack(&device).is_none()),
                expected
            );
        }
        let context = sdk_common::context(&[&device]).unwrap();
        let outcome = build(&Compiler::new(crate::KERNELS), &context, &device, None);
        assert!(matches!(outcome, Err(Error::Unavailable(why)) if why.contains("install")));
    }
}
