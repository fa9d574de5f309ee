//! Dividing the CPUs among a run's workers. Unlike a [`crate::Binding`], it uses every core, and
//! lets workers share where there are too few.

use std::collections::BTreeSet;

use crate::binding::Core;
use crate::{CpuList, Error, Topology};

impl Topology {
    /// The CPUs for each GPU's worker, and then for each of `cpu_workers`, from those that are
    /// allowed and not `reserved`. Each is `None` if nothing is known of the machine's CPUs.
    ///
    /// GPUs divide the cores that are near them. The CPU's workers divide all cores but the first
    /// of each GPU's, which is enough to keep a card supplied.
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
        let pools = pools.collect::<Result<Vec<_>, _>>()?;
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
}

/// Part `rank` of `count`, which has at least one core.
fn part(cores: &[Core], rank: usize, count: usize) -> Vec<Core> {
    let start = rank * cores.len() / count;
    cores[start..((rank + 1) * cores.len() / count).max(start + 1)].to_vec()
}
