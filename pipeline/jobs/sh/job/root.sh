# Only what `setup` allows comes here.

# Without our mark and session, so that a service it starts is not taken for a leftover of the job.
as_root() {
    pp_tell "as root: $*"
    (
        unset PERFPLAN_TREE
        PATH=$PATH:/usr/sbin:/sbin
        if [ "$(id -u)" != 0 ] || command -v sudo >/dev/null; then set -- sudo -n "$@"; fi
        exec setsid "$@"
    )
}

# `always` means once for a result.
is_due() {
    [ -n "$pp_forced" ] || { [ "$1" = always ] && [ ! -e "$pp_job/done/$2" ]; }
}

mark_done() {
    mkdir -p "$pp_job/done" && : >"$pp_job/done/$1"
}

# A driver that is installed for the cards reaches them at their next boot. This file says that it still has to.
enter_runtime
pp_restart_owed=$pp_runtime/mpss-restart-owed

card_has_driver() {
    "$pp_vtune_root/bin64/sep" -version -mic 2>&1 | grep -q "^mic ${pp_card#mic} .*SEP driver version"
}
