//! NVRTC and cuFFT, which do not come with the driver: finding them, and how to install them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cudarc::{cufft, nvrtc};

use super::device::{cuda_version, survey};
use crate::Error;

/// One of NVIDIA's libraries that minim loads at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Library {
    /// The compiler, which all GPU work needs.
    Nvrtc,
    /// The FFT, which the `cufft` engine needs.
    Cufft,
}

impl Library {
    /// NVIDIA's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nvrtc => "NVRTC",
            Self::Cufft => "cuFFT",
        }
    }

    /// Loads it, and returns its version as major and minor.
    ///
    /// The places tried are minim's own folder, the system's library path, and `/usr/local/cuda`.
    pub fn load(self) -> Result<(u32, u32), Error> {
        let wheels = fs::read_dir(own_folder().join("nvidia")).into_iter().flatten().flatten();
        self.preload(&wheels.map(|wheel| wheel.path().join("lib")).collect::<Vec<_>>());
        if !self.is_present() {
            self.preload(&["/usr/local/cuda/lib64".into()]);
        }
        let Some((major, minor)) = self.is_present().then(|| self.version()).flatten() else {
            return Err(self.error("is missing".into()));
        };
        // NVRTC learned of Blackwell, sm_100 and later, in 12.8.
        let has_blackwell = survey()
            .is_ok_and(|survey| survey.devices.iter().any(|gpu| gpu.limits.architecture >= 100));
        match cuda_version() {
            _ if self == Self::Nvrtc
                && (major, minor) < (12, if has_blackwell { 8 } else { 0 }) =>
            {
                Err(self.error(format!("{major}.{minor} is too old")))
            }
            Some((driver, _)) if self == Self::Nvrtc && major > driver => {
                Err(self.error(format!("{major}.{minor} is too new for a driver of CUDA {driver}")))
            }
            _ => Ok((major, minor)),
        }
    }

    /// The command that installs NVIDIA's wheels where [`Self::load`] looks first. They suit the
    /// driver; without one there is no use for cuFFT, and NVRTC comes alone.
    pub fn install_command() -> Command {
        let wheels: &[&str] = match cuda_version() {
            None => &["nvidia-cuda-nvrtc==13.0.88"],
            Some((..=12, _)) => &["nvidia-cuda-nvrtc-cu12==12.9.86", "nvidia-cufft-cu12==11.4.1.4"],
            Some(_) => &[
                "nvidia-cuda-nvrtc==13.0.88",
                "nvidia-cufft==12.0.0.61",
                "nvidia-nvjitlink==13.0.88",
            ],
        };
        let mut command = Command::new("python3");
        command
            .args(["-m", "pip", "install", "--upgrade", "--target"])
            .arg(own_folder())
            .args(wheels);
        command
    }

    fn error(self, problem: String) -> Error {
        let command = Self::install_command();
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let quoted = words
            .map(|word| shlex::try_quote(&word.to_string_lossy()).unwrap_or_default().into_owned());
        Error::Library {
            library: self.name(),
            problem,
            command: quoted.collect::<Vec<_>>().join(" "),
        }
    }

    /// Loads the library and what it needs by full path, for good. cudarc then finds it by name.
    fn preload(self, folders: &[PathBuf]) {
        let stems = match self {
            Self::Nvrtc => ["libnvrtc-builtins.so.", "libnvrtc.so."],
            Self::Cufft => ["libnvJitLink.so.", "libcufft.so."],
        };
        for stem in stems {
            let mut files = folders.iter().flat_map(fs::read_dir).flatten().flatten();
            if let Some(file) =
                files.find(|file| file.file_name().to_string_lossy().starts_with(stem))
            {
                // SAFETY: this runs the initialisers of NVIDIA's library, which is never unloaded.
                std::mem::forget(unsafe { libloading::Library::new(file.path()) });
            }
        }
    }

    fn is_present(self) -> bool {
        // SAFETY: as for preloading.
        unsafe {
            match self {
                Self::Nvrtc => nvrtc::sys::is_culib_present(),
                Self::Cufft => cufft::sys::is_culib_present(),
            }
        }
    }

    fn version(self) -> Option<(u32, u32)> {
        let (mut major, mut minor) = (0, 0);
        match self {
            Self::Nvrtc => {
                // SAFETY: the library is present, and the call writes two integers.
                unsafe { nvrtc::sys::nvrtcVersion(&mut major, &mut minor) }.result().ok()?
            }
            Self::Cufft => {
                let version = cufft::result::get_version().ok()?;
                (major, minor) = (version / 1000, version % 1000 / 100);
            }
        }
        Some((major as u32, minor as u32))
    }
}

fn own_folder() -> PathBuf {
    dirs::data_dir().as_deref().unwrap_or(Path::new(".")).join("minim/cuda")
}
