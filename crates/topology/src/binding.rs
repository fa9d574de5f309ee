//! Sharing out cores among Slurm's tasks for each GPU, or among a run's workers.
//!
//! GPUs with the same nearby CPUs divide them. The unit is the core with all its threads.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use itertools::Itertools;

use crate::model::Host;
use crate::{CpuList, Error, Gpu, Topology};

/// The usable threads of one core.
type Core = Vec<usize>;

/// The CPUs of each task: those of the first GPU, then those of the second, and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Each has at least one CPU.
    pub tasks: Vec<CpuList>,
}

impl Binding {
    /// The value for `srun --cpu-bind=` that gives each task its first CPU.
    pub fn slurm_map(&self) -> String {
        let mut firsts = self.tasks.iter().filter_map(|cpus| cpus.iter().next());
        format!("map_cpu:{}", firsts.join(","))
    }

    /// The value for `srun --cpu-bind=` that gives each task all its CPUs.
    pub fn slurm_mask(&self) -> String {
        format!("mask_cpu:{}", self.tasks.iter().map(CpuList::mask).join(","))
    }
}

impl Topology {
    /// Gives each task cores near its GPU, from those that are allowed and among `cpus`. Each
    /// GPU gets an equal part of one L3 group, and its tasks divide that. No two tasks share a core.
    pub fn bind(
        &self,
        cpus: Option<&CpuList>,
        tasks_per_gpu: NonZeroUsize,
    ) -> Result<Binding, Error> {
        if self.gpus.is_empty() {
            return Err(Error::NoGpu);
        }
        let usable = match (cpus, &self.host.allowed_cpus) {
            (Some(listed), Some(allowed)) => Some(&listed.0 & &allowed.0),
            (listed, allowed) => listed.or(allowed.as_ref()).map(|cpus| cpus.0.clone()),
        };
        self.check_cut_lists(usable.as_ref())?;
        let mut pools: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (position, gpu) in self.gpus.iter().enumerate() {
            let pool = self.pool(gpu, usable.as_ref())?;
            // Should pools overlap, the GPUs with the least choice go first.
            pools.entry((pool.len(), pool)).or_default().push(position);
        }

        let (per_gpu, mut taken) = (tasks_per_gpu.get(), BTreeSet::new());
        let mut tasks = vec![Vec::new(); self.gpus.len()];
        for ((_, pool), positions) in pools {
            let groups = self.host.free_cores(&pool, &taken);
            let cores = groups.iter().map(Vec::len).sum();
            let wanted = positions.len().saturating_mul(per_gpu);
            if wanted > cores {
                let gpus = positions.iter().map(|&position| self.gpus[position].index).join(",");
                let cpus = CpuList::of(groups.concat().concat());
                return Err(Error::TooFewCores { gpus, tasks: wanted, cores, cpus });
            }
            let shares = share_out(&groups, positions.len(), per_gpu);
            for (&position, shares) in positions.iter().zip(shares.chunks(per_gpu)) {
                tasks[position] = shares.iter().map(|cores| CpuList::of(cores.concat())).collect();
            }
            taken.extend(shares.concat().iter().map(|core| self.host.core_of(core[0])));
        }
        Ok(Binding { tasks: tasks.concat() })
    }

    /// The CPUs for each GPU's worker, and then for each of `cpu_workers`, from those that are
    /// allowed and not `reserved`. Each is `None` if nothing is known of the machine's CPUs.
    ///
    /// Unlike a [`Binding`], it uses every core, and lets workers share where there are too few. The
    /// CPU's workers divide all cores but the first of each GPU's, which keeps a card supplied.
    pub fn divide_cpus(
        &self,
        reserved: &CpuList,
        cpu_workers: usize,
    ) -> Result<Vec<Option<CpuList>>, Error> {
        let near_any =
            || CpuList::of(self.gpus.iter().flat_map(|gpu| &gpu.cpus).flat_map(CpuList::iter));
        let allowed = self.host.allowed_cpus.clone().unwrap_or_else(near_any);
        let usable = &allowed.0 - &reserved.0;
        if allowed.is_empty() {
            return Ok(vec![None; self.gpus.len() + cpu_workers]);
        } else if usable.is_empty() {
            return Err(Error::AllReserved { allowed });
        }
        let or_any = |cpus: BTreeSet<usize>| if cpus.is_empty() { usable.clone() } else { cpus };
        let cores = |cpus: &BTreeSet<usize>| self.host.free_cores(cpus, &BTreeSet::new()).concat();

        let pools = self.gpus.iter().map(|gpu| self.pool(gpu, Some(&usable)).map(or_any));
        let pools: Vec<_> = pools.try_collect()?;
        let own_cores = |(position, pool)| {
            let alike =
                |pools: &[BTreeSet<usize>]| pools.iter().filter(|&other| other == pool).count();
            part(&cores(pool), alike(&pools[..position]), alike(&pools))
        };
        let mut parts: Vec<Vec<Core>> = pools.iter().enumerate().map(own_cores).collect();
        let kept = parts.iter().flat_map(|cores| cores[0].iter().copied()).collect();
        let rest = cores(&or_any(&usable - &kept));
        parts.extend((0..cpu_workers).map(|worker| part(&rest, worker, cpu_workers)));
        Ok(parts.into_iter().map(|cores| Some(CpuList::of(cores.concat()))).collect())
    }

    /// Fails if a usable CPU may be among those that were cut off a GPU's list.
    fn check_cut_lists(&self, usable: Option<&BTreeSet<usize>>) -> Result<(), Error> {
        let cut = self.gpus.iter().find_map(|gpu| Some((gpu.index, gpu.first_cpus.clone()?)));
        match cut {
            Some((index, first)) if !usable.is_some_and(|it| it.is_subset(&self.listed_cpus())) => {
                Err(Error::CpusCutOff { index, first })
            }
            _ => Ok(()),
        }
    }

    /// The CPUs that are known to be near some GPU.
    fn listed_cpus(&self) -> BTreeSet<usize> {
        self.gpus.iter().filter_map(Gpu::listed_cpus).flat_map(CpuList::iter).collect()
    }

    /// The usable CPUs near `gpu`. Where those are unknown, the CPUs of another GPU on its node
    /// stand in, or else the usable ones that are near no other GPU.
    fn pool(&self, gpu: &Gpu, usable: Option<&BTreeSet<usize>>) -> Result<BTreeSet<usize>, Error> {
        let on_its_node =
            |other: &&Gpu| gpu.numa_node.is_some() && other.numa_node == gpu.numa_node;
        let mut alike = std::iter::once(gpu).chain(self.gpus.iter().filter(on_its_node));
        match (alike.find_map(Gpu::listed_cpus), usable) {
            (Some(near), Some(usable)) => Ok(&near.0 & usable),
            (Some(near), None) => Ok(near.0.clone()),
            (None, Some(usable)) => Ok(usable - &self.listed_cpus()),
            (None, None) => Err(Error::UnknownCpus { index: gpu.index }),
        }
    }
}

impl Host {
    /// The first thread of the core that `cpu` belongs to.
    fn core_of(&self, cpu: usize) -> usize {
        first_of_group(&self.cores, cpu).unwrap_or(cpu)
    }

    /// The cores of `pool` that are not `taken`, by L3 group.
    fn free_cores(&self, pool: &BTreeSet<usize>, taken: &BTreeSet<usize>) -> Vec<Vec<Core>> {
        let mut groups: BTreeMap<Option<usize>, BTreeMap<usize, Core>> = BTreeMap::new();
        for &cpu in pool {
            let core = self.core_of(cpu);
            if !taken.contains(&core) {
                let group = groups.entry(first_of_group(&self.l3_groups, core)).or_default();
                group.entry(core).or_default().push(cpu);
            }
        }
        groups.into_values().map(|cores| cores.into_values().collect()).collect()
    }
}

fn first_of_group(groups: &[CpuList], cpu: usize) -> Option<usize> {
    groups.iter().find(|group| group.0.contains(&cpu))?.iter().next()
}

/// Each task's cores. Needs a core for every task.
fn share_out(groups: &[Vec<Core>], gpus: usize, per_gpu: usize) -> Vec<&[Core]> {
    let parts = divide(groups, gpus);
    if parts.iter().all(|part| part.len() >= per_gpu) {
        return parts.into_iter().flat_map(|part| equal_parts(part, per_gpu)).collect();
    }
    // No L3 group holds all of a GPU's tasks, but each task still keeps to one.
    divide(groups, gpus * per_gpu)
}

/// `count` parts, each within one group, of which the smallest is as large as can be.
fn divide(groups: &[Vec<Core>], count: usize) -> Vec<&[Core]> {
    let mut parts = vec![0; groups.len()];
    for _ in 0..count {
        let next_size = |group: usize| groups[group].len() / (parts[group] + 1);
        let roomiest =
            (0..groups.len()).min_by_key(|&group| (Reverse(next_size(group)), parts[group]));
        parts[roomiest.expect("there are cores")] += 1;
    }
    groups.iter().zip(parts).flat_map(|(cores, count)| equal_parts(cores, count)).collect()
}

/// Cores that are left over stay unused, since tasks of one job advance at the pace of the slowest.
fn equal_parts(cores: &[Core], count: usize) -> impl Iterator<Item = &[Core]> {
    (0..count).map(move |part| &cores[part * (cores.len() / count)..][..cores.len() / count])
}

/// Part `rank` of `count`, which has at least one core.
fn part(cores: &[Core], rank: usize, count: usize) -> Vec<Core> {
    let start = rank * cores.len() / count;
    cores[start..((rank + 1) * cores.len() / count).max(start + 1)].to_vec()
}
