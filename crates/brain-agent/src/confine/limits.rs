//! What the kernel is to refuse a session, and everything it starts.

use landlock::{
    ABI, Access, AccessFs, AccessNet, LandlockStatus, NetPort, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::{Means, Plan};
use crate::{Result, error};

/// The sockets through which the C library looks up host names and users.
const SYSTEM_SOCKETS: [&str; 3] = ["/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb"];

pub(super) fn apply(plan: &Plan) -> Result<Means> {
    nix::sys::prctl::set_no_new_privs().map_err(error)?;
    let abi = match landlock(plan).map_err(|cause| error(format!("Landlock: {cause}")))? {
        LandlockStatus::Available { effective_abi, .. } => effective_abi,
        _ => ABI::Unsupported,
    };
    filter_calls().map_err(|cause| error(format!("seccomp: {cause}")))?;
    Ok(Means { writes: abi >= ABI::V2, ports: abi >= ABI::V4, ..plan.means })
}

fn landlock(plan: &Plan) -> Result<LandlockStatus, RulesetError> {
    let writing = AccessFs::from_write(ABI::V3);
    let connections = plan.ports.iter().map(|port| NetPort::new(*port, AccessNet::ConnectTcp));
    // Signing in listens on any free port, so port 0 may be bound. A fixed port may not, or the
    // session could take the gateway's.
    let ports = connections.chain([NetPort::new(0, AccessNet::BindTcp)]);
    let rules = Ruleset::default()
        .handle_access(writing | AccessFs::ResolveUnix)?
        .handle_access(AccessNet::from_all(ABI::V4))?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(&plan.writable, writing))?
        .add_rules(path_beneath_rules(["/dev"], AccessFs::WriteFile | AccessFs::Truncate))?
        .add_rules(path_beneath_rules(&plan.sockets, AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(SYSTEM_SOCKETS, AccessFs::ResolveUnix))?
        .add_rules(ports.map(Ok::<_, RulesetError>))?;
    Ok(rules.restrict_self()?.landlock)
}

/// Blocks the system calls that would get round the other limits: making user namespaces, injecting
/// terminal input, and opening connections that Landlock does not check.
fn filter_calls() -> Result<(), Box<dyn std::error::Error>> {
    let test = |argument, how, value: i32| {
        SeccompRule::new(vec![SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            how,
            value.cast_unsigned().into(),
        )?])
    };
    let is = |argument, value| test(argument, SeccompCmpOp::Eq, value);
    let has = |argument, flag: i32| {
        test(argument, SeccompCmpOp::MaskedEq(flag.cast_unsigned().into()), flag)
    };
    let af_smc = 43;
    let ipproto_smc = 256;
    let refused = [
        (libc::SYS_unshare, vec![has(0, libc::CLONE_NEWUSER)?]),
        (libc::SYS_clone, vec![has(0, libc::CLONE_NEWUSER)?]),
        (libc::SYS_clone3, Vec::new()),
        (libc::SYS_io_uring_setup, Vec::new()),
        (libc::SYS_ioctl, vec![is(1, libc::TIOCSTI as i32)?, is(1, libc::TIOCLINUX as i32)?]),
        (libc::SYS_socket, vec![is(0, af_smc)?, is(2, ipproto_smc)?, is(2, libc::IPPROTO_MPTCP)?]),
        (libc::SYS_sendto, vec![has(3, libc::MSG_FASTOPEN)?]),
        (libc::SYS_sendmsg, vec![has(2, libc::MSG_FASTOPEN)?]),
        (libc::SYS_sendmmsg, vec![has(3, libc::MSG_FASTOPEN)?]),
    ];
    // `ENOSYS` makes programs fall back to an older system call, where `EPERM` would make them
    // fail.
    let absent = SeccompAction::Errno(libc::ENOSYS.cast_unsigned());
    let filter = SeccompFilter::new(
        refused.into(),
        SeccompAction::Allow,
        absent,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
