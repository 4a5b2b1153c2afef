//! `new`: a sample as a project of its own.

mod copy;
mod lesson;
mod member;

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail};
use structopt::StructOpt;
use toml_edit::{DocumentMut, table, value};

use crate::cargo::{Package, cargo};
use crate::manifest::Listed;
use crate::process::{BadInput, print_line, succeed};
use crate::workspace::{COMMON, Workspace};
use copy::{copy, files, is_rust};
use member::Enclosing;

/// Taken over from the workspace as they are. The lock file is then trimmed.
const SHARED_FILES: [&str; 7] = [
    "LICENSE-MIT",
    "LICENSE-APACHE",
    "Cargo.lock",
    "clippy.toml",
    "rustfmt.toml",
    ".gitignore",
    ".gitattributes",
];

/// The end of a project's manifest. Our own profiles name packages that it may lack, which cargo would warn of.
const OWN_WORKSPACE: &str = "
[workspace]

# Host references are slow with no optimisation at all.
[profile.dev]
opt-level = 1
debug = \"line-tables-only\"
";

#[derive(StructOpt)]
pub struct New {
    /// The sample to start from
    #[structopt(name = "SAMPLE")]
    sample: String,
    /// A new or empty folder
    #[structopt(name = "DIR", parse(from_os_str))]
    folder: PathBuf,
    /// The package's name (default: from the folder's)
    #[structopt(long, value_name = "NAME")]
    name: Option<String>,
    /// Leave out the sample's engine: the tuned kernels, the library and the file tool
    #[structopt(long)]
    lesson: bool,
}

impl New {
    pub fn run(&self) -> Result<()> {
        let workspace = Workspace::find()?;
        let templates = workspace.samples.iter().chain(&workspace.applications);
        let Some(sample) = templates.clone().find(|sample| *sample.name == self.sample) else {
            let names = Vec::from_iter(templates.map(|sample| &*sample.name));
            bail!(BadInput(format!("there is no such sample; choose from {}", names.join(", "))));
        };
        let folder = path::absolute(&self.folder)?;
        if folder.exists() && !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            bail!(BadInput(format!("{} exists and is not an empty folder", folder.display())));
        }
        if ["crates", "engines", "kernels"]
            .iter()
            .any(|ours| folder.starts_with(workspace.root.join(ours)))
        {
            bail!(BadInput(
                "a standalone project cannot be among the samples; see docs/adding-a-sample.md"
                    .into()
            ));
        }
        let from_folder =
            || words(&folder.file_name().unwrap_or_default().to_string_lossy()).join("-");
        let name = self.name.clone().unwrap_or_else(|| {
            match folder.file_name().and_then(|name| name.to_str()) {
                Some(name)
                    if name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) =>
                {
                    name.into()
                }
                _ => from_folder(),
            }
        });
        let project = Project {
            workspace: &workspace,
            sample,
            library: words(&name).join("_").to_lowercase(),
            name,
            is_lesson: self.lesson && !workspace.engines_of(sample).is_empty(),
        };
        project.check_name()?;

        // The project is made in a temporary folder first, so that a failure leaves no partial one.
        let (staging, enclosing) = (tempfile::tempdir()?, Enclosing::of(&folder));
        project.write(staging.path())?;
        copy(staging.path(), &folder)
            .with_context(|| format!("cannot write {}", folder.display()))?;
        let adopted = enclosing.map(|workspace| workspace.adopt(&folder, OWN_WORKSPACE));
        let role = if adopted.transpose()? == Some(true) {
            ", as a member of the workspace around it"
        } else {
            ""
        };
        print_line(format!(
            "Made {} in {}{role}. There, run `cargo run -- -e`.",
            project.name,
            folder.display()
        ));
        Ok(())
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

struct Project<'a> {
    workspace: &'a Workspace,
    sample: &'a Package,
    name: String,
    /// The name as Rust code spells it.
    library: String,
    is_lesson: bool,
}

impl Project<'_> {
    fn source(&self) -> &Path {
        self.sample.folder()
    }

    fn has_library(&self) -> bool {
        !self.is_lesson && self.sample.targets.iter().any(|target| target.is("lib"))
    }

    fn check_name(&self) -> Result<()> {
        let refuse = |why: &str| {
            Err(BadInput(format!(
                "`{}` cannot be the name: {why}; give another with --name",
                self.name
            ))
            .into())
        };
        if !self.name.is_ascii() {
            return refuse("Rust cannot link a library whose name is not ASCII");
        }
        // Let cargo validate the names, so that its rules are not duplicated here.
        for name in [&self.name, &self.library] {
            let trial = tempfile::tempdir()?;
            let answer = cargo()
                .args(["init", "--vcs=none", "--color=never"])
                .arg(format!("--name={name}"))
                .arg(trial.path())
                .output()?;
            if !answer.status.success() {
                let text = String::from_utf8_lossy(&answer.stderr);
                return refuse(
                    text.lines()
                        .find_map(|line| line.strip_prefix("error: "))
                        .unwrap_or("cargo refuses it"),
                );
            }
        }
        let dependencies = self.sample.dependencies.iter().map(|dependency| &dependency.name);
        let engines = self.workspace.engines_of(self.sample).into_iter().map(|engine| &engine.name);
        let mut taken =
            Vec::from_iter(dependencies.chain(engines).map(|name| name.replace('-', "_")));
        taken.extend(["std", "core", "alloc", "proc_macro"].map(String::from));
        for file in files(self.source())?.iter().filter(|file| is_rust(file)) {
            // Collect the identifiers before `::`, which are the names of modules and imports.
            let text = fs::read_to_string(file)?;
            let starts = text.split("::").filter_map(|before| {
                before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()
            });
            taken.extend(starts.map(String::from));
        }
        match self.library != *self.sample.name && taken.contains(&self.library) {
            true => refuse("the sample's code already uses it"),
            false => Ok(()),
        }
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let (root, old) = (&self.workspace.root, &*self.sample.name);
        copy(self.source(), folder)?;
        // Where Git makes no links, `kernels` is a text file.
        if folder.join("kernels").is_file() {
            fs::remove_file(folder.join("kernels"))?;
            copy(&root.join("kernels").join(old), &folder.join("kernels"))?;
        }
        if self.is_lesson {
            fs::remove_file(folder.join("src/lib.rs"))?;
        }
        for file in files(folder)?.iter().filter(|file| is_rust(file)) {
            let text = self
                .read(file)?
                .replace(&format!("{old}::"), &format!("{}::", self.library))
                .replace(&format!("CARGO_BIN_EXE_{old}"), &format!("CARGO_BIN_EXE_{}", self.name));
            fs::write(file, text)?;
        }

        copy(&root.join("crates").join(COMMON), &folder.join(COMMON))?;
        for engine in self.workspace.engines_of(self.sample).into_iter().filter(|_| !self.is_lesson)
        {
            let home = folder.join("engines").join(&engine.name);
            copy(engine.folder(), &home)?;
            let manifest = fs::read_to_string(&engine.manifest_path)?;
            fs::write(home.join("Cargo.toml"), manifest.replace("../../crates/", "../../"))?;
        }
        for file in SHARED_FILES {
            fs::copy(root.join(file), folder.join(file))
                .with_context(|| format!("cannot copy {file}"))?;
        }
        fs::write(folder.join("compile_flags.txt"), self.editor_flags()?)?;
        fs::write(folder.join("Cargo.toml"), self.manifest()?)?;
        fs::write(folder.join("README.md"), self.readme())?;
        succeed(cargo().args(["update", "--workspace", "--quiet"]).current_dir(folder))?;
        // The new name may change import order and line wrapping. The project works without rustfmt.
        let _ = cargo().arg("fmt").current_dir(folder).output();
        Ok(())
    }

    /// One of the sample's files, with or without the lines that are about its engine.
    fn read(&self, file: &Path) -> Result<String> {
        let text = fs::read_to_string(file)?;
        Ok(if self.is_lesson { lesson::without_engine(&text) } else { text })
    }

    fn manifest(&self) -> Result<String> {
        let text = self.read(&self.sample.manifest_path)?.replace("../../engines/", "engines/");
        let mut manifest: DocumentMut = text.parse()?;
        manifest["package"]["name"] = value(&self.name);
        manifest["dependencies"][COMMON]["path"] = value(COMMON);
        if let Some(package) = manifest["package"].as_table_mut() {
            package.remove("metadata");
        }
        if self.has_library() && self.library != self.name.replace('-', "_") {
            manifest["lib"] = table();
            manifest["lib"]["name"] = value(&self.library);
        }
        Ok(format!("{manifest}{OWN_WORKSPACE}"))
    }

    /// The options with which clangd reads the kernels, one a line. An editor cannot know the
    /// defines that the host gives, so the sample's manifest lists typical ones.
    fn editor_flags(&self) -> Result<String> {
        let listed = Listed::of(&self.sample.name, Some(std::slice::from_ref(self.sample)))?;
        let language = listed.editor_language.as_deref().unwrap_or("-xcl -cl-std=CL1.2");
        let defines =
            listed.editor_defines.split_whitespace().map(|define| format!("-D{define}\n"));
        Ok(format!("{}\n{}", language.replace(' ', "\n"), String::from_iter(defines)))
    }

    /// The sample's own README, with commands for the new project and no links out of it.
    fn readme(&self) -> String {
        let (name, old) = (&self.name, &*self.sample.name);
        let original = fs::read_to_string(self.source().join("README.md")).unwrap_or_default();
        let mut body = original.split_once('\n').map_or("", |(_title, body)| body).to_owned();
        if self.is_lesson {
            body = lesson::readme(&body).into();
        }
        while let Some(middle) = body.find("](../") {
            let (start, end) = (
                body[..middle].rfind('[').unwrap_or(middle),
                body[middle..].find(')').unwrap_or(0),
            );
            body = format!(
                "{}{}{}",
                &body[..start],
                body[start..middle].trim_start_matches('['),
                &body[middle + end + 1..]
            );
        }
        let body = body
            .replace(&format!(" -p {old}"), "")
            .replace(&format!("kernels/{old}"), "kernels")
            .replace(&format!("crates/{old}/"), "");
        include_str!("readme.md").replace("{name}", name).replace("{sample}", old) + &body
    }
}
