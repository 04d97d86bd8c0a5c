# Kernel settings are changed only under the node's lock, and noted first, so that anyone can put them back.
# It calls pp_note, pp_tell from task.sh.
: "${pp_runtime-}" # Inputs from lib/.

# The command loses our mark and session, so that a service that it starts is not taken for a leftover of the job.
run_as_root() {
    (
        unset PERFPLAN_TREE
        PATH=$PATH:/usr/sbin:/sbin
        if [ "$(id -u)" != 0 ] || command -v sudo >/dev/null; then set -- sudo -n "$@"; fi
        exec setsid "$@"
    )
}

read_sysctl() {
    tr '\t' ' ' <"/proc/sys/$(pp_say "$1" | tr ./ /.)"
}

# set_sysctl NAME VALUE
set_sysctl() {
    pp_value=$(read_sysctl "$1") || exit
    [ "$pp_value" != "$2" ] || return 0
    enter_runtime
    read -r pp_boot </proc/sys/kernel/random/boot_id
    grep -qsF "$pp_boot $1 " "$pp_runtime/sysctl" || pp_say "$pp_boot $1 $pp_value" >>"$pp_runtime/sysctl" || exit
    run_as_root sysctl -q -w "$1=$2" </dev/null && [ "$(read_sysctl "$1")" = "$2" ] ||
        pp_fail "setup.sysctl: $1 could not be set. Have an administrator run \`sysctl -w '$1=$2'\`."
    pp_tell "as root: sysctl $1=$2 (was $pp_value)"
}

# Like set_sysctl, for a run, which then blames its failure on `setup`.
require_sysctl() {
    (set_sysctl "$@") || { pp_note "phase setup" && exit 1; }
}

# Settings that were noted before a reboot are skipped, since the reboot has put them back.
restore_sysctl() {
    enter_runtime
    [ -e "$pp_runtime/sysctl" ] || return 0
    read -r pp_boot </proc/sys/kernel/random/boot_id
    while read -r pp_noted_boot pp_name pp_value; do
        [ "$pp_noted_boot" != "$pp_boot" ] || run_as_root sysctl -q -w "$pp_name=$pp_value" </dev/null || return
    done <"$pp_runtime/sysctl"
    rm -f "$pp_runtime/sysctl"
}

# Restores the settings of a job that was killed together with its guard. Settings that a live job holds are left to it.
restore_abandoned_sysctl() {
    enter_runtime
    [ -e "$pp_runtime/sysctl" ] && ! lock_is_held || return 0
    take_lock "restore-$$/" "the restoring of kernel settings" >/dev/null
    restore_sysctl
    release_lock
}
