# The common start of driver.sh and mpss.sh, which act as root. Only a case whose `setup` allows that gets here.
: "${pp_bin-}" "${pp_mode-}" "${pp_job-}" "${pp_runtime-}" # Inputs from task.sh.
: "${pp_vtune_root-}" # Inputs from vtune.sh, with prepare_profiler.
: "${pp_target-}" # Inputs from the case's script.
. "$pp_bin/vtune.sh"
enter_setup_folder
. "$pp_bin/init.sh"
prepare_profiler

as_root() {
    pp_tell "as root: $*"
    run_as_root "$@"
}

# A step that `setup` sets to `always` is due once for each result.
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
    "$pp_vtune_root/bin64/sep" -version -mic 2>&1 | grep -q "^mic ${pp_target#mic} .*SEP driver version"
}
