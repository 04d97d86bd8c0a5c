# One rank of an MPI run, started by the launcher on any node.
# It calls prepare_profiler, profile_program from the profiler; find_tools from marks.sh; await_other_ranks from load.sh.
# It calls the functions of pmi.sh and placement.sh.
: "${pp_launcher-}" "${pp_profiled_ranks-}" "${pp_stop_reason-}" "${pp_load-}" # Inputs from the case's script, with enter_workdir.
: "${pp_after_init-}" "${pp_bin-}" "${pp_user_path-}" "${pp_id-}" # Inputs from task.sh.
. "${0%/*}/task.sh"
. "$pp_bin/pmi.sh"

# Under sbatch and mpirun, Slurm's variables are those of the launcher's helper, so they come last.
pp_rank=${PMI_RANK:-${OMPI_COMM_WORLD_RANK:-${PMIX_RANK:-${MV2_COMM_WORLD_RANK:-${PALS_RANKID:-${ALPS_APP_PE-}}}}}}
pp_rank=${pp_rank:-${PMI_ID:-${SLURM_PROCID-}}}
pp_world=${PMI_SIZE:-${OMPI_COMM_WORLD_SIZE:-${MV2_COMM_WORLD_SIZE-}}}
[ "$pp_launcher" != srun ] || pp_world=${SLURM_STEP_NUM_TASKS-}
[ -n "$pp_rank" ] || pp_fail "$pp_launcher tells its processes no rank."
pp_run_dir=$pp_dir pp_dir=$pp_dir/ranks/$pp_rank

# The rank's line to its launcher must survive the descriptors that we use.
case ${PMI_FD-} in
    [34678]) eval "exec 9<&$PMI_FD $PMI_FD<&-" && PMI_FD=9 ;;
esac

case " $pp_profiled_ranks " in
    "  " | *" $pp_rank "*) ;;
    *) pp_profiler=none ;;
esac
. "$pp_bin/program.sh"
. "$pp_bin/$pp_profiler.sh"

begin_rank() {
    mkdir -m 700 "$pp_dir" "$pp_dir/raw" || pp_fail "$pp_launcher started rank $pp_rank twice."
    export PERFPLAN_TREE="${PERFPLAN_TREE:-$pp_id/}rank-$pp_rank/"
    pp_note "host $(uname -n)"
    pp_note "world $pp_world"
    note_binding
    note_variables task
}

profile_rank() {
    if [ -n "${PERFPLAN_PREPARED-}" ] && [ -z "$pp_after_init" ]; then
        # The launcher has passed on the program's environment, and setting it again would double its search paths.
        # shellcheck disable=SC2317 # program.sh calls it
        set_environment() { PATH=$pp_user_path; }
    else
        # Open MPI takes no environment to other nodes.
        enter_base || exit
        . "$pp_bin/init.sh"
        enter_workdir || exit
    fi

    # The task that started the launcher keeps the timeout for all ranks.
    pp_timeout=
    [ "$pp_stop_reason" = duration ] || pp_stop_after=

    note_pmi
    prepare_profiler
    find_tools
    (profile_program)
    describe_node
    [ -z "$pp_load" ] || ! await_other_ranks || exit 0
    pp_status=$(awk '$1 == "exit" { status = $2 } $1 == "duration" { is_cut = 1 }
        END { print is_cut ? "cut" : status == "" ? 125 : status }' "$pp_dir/facts")
    [ "$pp_status" != cut ] || exit 0
    [ "$pp_status" != 0 ] || ! was_pmi_unused || pp_note pmi-unused
    exit "$pp_status"
}

[ -z "$pp_after_init" ] || profile_rank
(begin_rank && profile_rank)
pp_status=$?
[ ! -d "$pp_dir" ] || pp_note "rank-exit $pp_status"
abort_launch $pp_status
exit $pp_status
