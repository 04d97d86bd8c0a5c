# One rank of an MPI run, started by the launcher on any node.
# It calls prepare_profiler, profile_program from the profiler; find_tools from marks.sh; await_other_ranks from load.sh.
: "${pp_launcher-}" "${pp_profiled_ranks-}" "${pp_stop_reason-}" "${pp_load-}" # Inputs from the case's script, with enter_workdir.
: "${pp_after_init-}" "${pp_bin-}" "${pp_user_path-}" "${pp_id-}" # Inputs from task.sh.
. "${0%/*}/task.sh"

# Under sbatch and mpirun, SLURM_PROCID is 0 in every rank, so it comes last.
pp_rank=${PMI_RANK:-${OMPI_COMM_WORLD_RANK:-${PMIX_RANK:-${MV2_COMM_WORLD_RANK:-${SLURM_PROCID-}}}}}
[ -n "$pp_rank" ] || pp_fail "$pp_launcher tells its processes no rank."
pp_run_dir=$pp_dir pp_dir=$pp_dir/ranks/$pp_rank
if [ -z "$pp_after_init" ]; then
    mkdir -m 700 "$pp_dir" "$pp_dir/raw" || pp_fail "$pp_launcher started rank $pp_rank twice."
    export PERFPLAN_TREE="${PERFPLAN_TREE:-$pp_id/}rank-$pp_rank/"
    pp_note "host $(uname -n)"
    note_variables task
fi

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

if [ -n "${PERFPLAN_PREPARED-}" ] && [ -z "$pp_after_init" ]; then
    # The launcher has passed on the program's environment, and setting it again would double its search paths.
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

prepare_profiler
find_tools
(profile_program)
[ -z "$pp_load" ] || ! await_other_ranks || exit 0
! grep -q '^duration' "$pp_dir/facts" || exit 0
exit "$(awk '$1 == "exit" { status = $2 } END { print status == "" ? 125 : status }' "$pp_dir/facts")"
