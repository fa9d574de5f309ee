//! A device that damages its memory between two kernels, as a faulty card would.

use std::cell::RefCell;
use std::rc::Rc;

use minim_gpu::{Backend, Error, Graph, Grid, Kernel, Limits, Memory, Program, RealFft, Staged};
use minim_kernels::Source;

/// The two-pass kernels with faults inside their carry step, and one more kernel that arms those.
const FAULTY_TWO_PASS: Source =
    Source { path: "faulty_two_pass.cu", text: include_str!("faulty_two_pass.cu"), opencl: None };

#[derive(Clone)]
pub(super) struct Saboteur(Rc<State>);

struct State {
    device: Rc<dyn Backend>,
    has_faulty_kernels: bool,
    arm: RefCell<Option<Box<dyn Kernel>>>,
    memories: RefCell<Vec<(Rc<dyn Memory>, usize)>>,
    strike: RefCell<Option<Strike>>,
}

type Damage = Box<dyn FnOnce(&mut [u64])>;

/// Damage that waits for its launch. Graphs are not watched, so that must be in a short run.
pub(super) struct Strike {
    /// It comes before a launch whose kernel's name starts with this, once `skipped` others have passed.
    pub(super) kernel: &'static str,
    pub(super) skipped: u64,
    /// The place of the memory's address among the fields of that kernel's argument.
    pub(super) field: usize,
    pub(super) damage: Damage,
}

impl Saboteur {
    pub(super) fn new(device: Rc<dyn Backend>, has_faulty_kernels: bool) -> Self {
        let (arm, memories, strike) = Default::default();
        Self(Rc::new(State { device, has_faulty_kernels, arm, memories, strike }))
    }

    pub(super) fn plan(&self, strike: Strike) {
        assert!(self.0.strike.replace(Some(strike)).is_none(), "the last strike never came");
    }

    /// Arms the `Fault` of faulty_two_pass.cu.
    pub(super) fn arm(&self, fault: [u32; 3]) {
        let arm = self.0.arm.borrow();
        arm.as_ref().unwrap().launch(Grid::new(1, 32), bytemuck::bytes_of(&fault)).unwrap();
    }
}

struct Watched(Saboteur, &'static str, Box<dyn Kernel>);

impl Kernel for Watched {
    fn launch(&self, grid: Grid, argument: &[u8]) -> Result<(), Error> {
        let Self(Saboteur(state), name, kernel) = self;
        let is_due = |strike: &mut Strike| {
            name.starts_with(strike.kernel)
                && strike.skipped.checked_sub(1).map(|left| strike.skipped = left).is_none()
        };
        if let Some(Strike { field, damage, .. }) = state.strike.borrow_mut().take_if(is_due) {
            let (address, memories) =
                (u64::from_ne_bytes(argument.as_chunks().0[field]), state.memories.borrow());
            let (memory, bytes) = memories.iter().find(|(it, _)| it.address() == address).unwrap();
            let mut content = vec![0_u64; bytes / 8];
            memory.read(bytemuck::cast_slice_mut(&mut content))?;
            damage(&mut content);
            memory.write(bytemuck::cast_slice(&content))?;
        }
        kernel.launch(grid, argument)
    }
}

struct Shared(Rc<dyn Memory>);

impl Memory for Shared {
    fn address(&self) -> u64 {
        self.0.address()
    }

    fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        self.0.write(bytes)
    }

    fn read(&self, bytes: &mut [u8]) -> Result<(), Error> {
        self.0.read(bytes)
    }
}

impl Backend for Saboteur {
    fn compile(&self, program: &Program) -> Result<Vec<Box<dyn Kernel>>, Error> {
        let state = &self.0;
        let kernels = if state.has_faulty_kernels
            && program.source.path == minim_kernels::TWO_PASS.path
        {
            let names = &["rows", "columns_begin", "columns", "columns_end", "arm"];
            let mut kernels =
                state.device.compile(&Program::new(FAULTY_TWO_PASS, &program.defines, names))?;
            state.arm.replace(kernels.pop());
            kernels
        } else {
            state.device.compile(program)?
        };
        let watched =
            |(&name, kernel)| Box::new(Watched(self.clone(), name, kernel)) as Box<dyn Kernel>;
        Ok(program.kernels.iter().zip(kernels).map(watched).collect())
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        let memory: Rc<dyn Memory> = self.0.device.allocate(bytes)?.into();
        self.0.memories.borrow_mut().push((memory.clone(), bytes));
        Ok(Box::new(Shared(memory)))
    }

    fn limits(&self) -> &Limits {
        self.0.device.limits()
    }

    fn free_bytes(&self) -> Result<usize, Error> {
        self.0.device.free_bytes()
    }

    fn allocate_staged(&self, bytes: usize) -> Result<Box<dyn Staged>, Error> {
        self.0.device.allocate_staged(bytes)
    }

    fn record(&self, work: &dyn Fn() -> Result<(), Error>) -> Result<Box<dyn Graph>, Error> {
        self.0.device.record(work)
    }

    fn real_fft(&self, length: usize) -> Result<Box<dyn RealFft>, Error> {
        self.0.device.real_fft(length)
    }
}
