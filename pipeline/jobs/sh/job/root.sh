# Only what `setup` allows comes here.

as_root() {
    pp_tell "as root: $*"
    run_as_root "$@"
}

# `always` means once for a result.
is_due() {
    [ "$pp_mode" = forced ] || { [ "$1" = always ] && [ ! -e "$pp_job/done/$2" ]; }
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
