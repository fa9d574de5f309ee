//! The settings that say which devices work, and how many jobs each has at once.

use std::str::FromStr;

use minim_factoring::Share;
use minim_gpu::{DeviceChoice, DeviceChoiceError};

/// One device or more, written as a comma list.
#[derive(Clone, Debug, PartialEq)]
pub struct Devices(Vec<DeviceChoice>);

impl Devices {
    /// The choice for a command that uses one device.
    pub fn first(&self) -> DeviceChoice {
        self.0[0].clone()
    }

    pub fn all(&self) -> Vec<DeviceChoice> {
        self.0.clone()
    }
}

impl From<DeviceChoice> for Devices {
    fn from(choice: DeviceChoice) -> Self {
        Self(vec![choice])
    }
}

impl FromStr for Devices {
    type Err = DeviceChoiceError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split(',').map(|choice| choice.trim().parse()).collect::<Result<_, _>>().map(Self)
    }
}

/// Whether a card tests and factors at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharing {
    /// Wherever a trial shows a gain.
    #[default]
    Auto,
    Off,
    /// Always, with this share for factoring.
    Fixed(Share),
}

impl FromStr for Sharing {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let percent = text.trim_end_matches('%').parse::<u32>().ok();
        match (text, percent.and_then(|percent| Share::try_from(percent).ok())) {
            ("auto", _) => Ok(Self::Auto),
            ("off", _) => Ok(Self::Off),
            (_, share) => share.map(Self::Fixed).ok_or("write auto, off, 25%, 50% or 75%"),
        }
    }
}

/// Whether a device runs two tests at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pairing {
    /// Wherever a trial shows a gain.
    #[default]
    Auto,
    Off,
    /// Whenever enough tests are waiting.
    Always,
}

impl FromStr for Pairing {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "1" => Ok(Self::Off),
            "2" => Ok(Self::Always),
            _ => Err("write auto, 1 or 2"),
        }
    }
}
