# A rank's line to its launcher, over which MPI learns of the other ranks.
: "${pp_launcher-}" "${pp_exit_codes-}" # Inputs from the case's script.

# A rank that never used that line was a world of its own. See judging/worlds.py.
note_pmi() {
    pp_note "pmi ${PMI_FD:+socket }${PMIX_RANK:+pmix }${OMPI_COMM_WORLD_RANK:+open-mpi }${PMI_PORT:+other }$(
        [ -z "${PMI_CONTROL_PORT-}${PALS_RANKID-}${ALPS_APP_PE-}${MV2_COMM_WORLD_RANK-}${I_MPI_PMI_LIBRARY-}" ] || echo other
    )"
}

# ask_pmi COMMAND: sets pp_answer. Only bash reads with a time limit, and from a descriptor above 9.
# shellcheck disable=SC3045
ask_pmi() {
    pp_say "cmd=$1" >&"$PMI_FD" && read -r -t 2 pp_answer <&"$PMI_FD"
}

# A launcher hangs up on a rank that has finalized. So if it greets us now, and hangs up on us, the program never called.
# shellcheck disable=SC3045
was_pmi_unused() (
    [ -n "${PMI_FD-}" ] && [ -n "${BASH_VERSION-}" ] && ! read -r -t 0 <&"$PMI_FD" || exit
    ask_pmi 'init pmi_version=1 pmi_subversion=1' && [ "${pp_answer%% *}" = cmd=response_to_init ] && ask_pmi finalize || exit
    read -r -t 2 _ <&"$PMI_FD"
    [ $? = 1 ]
) 2>/dev/null

# abort_launch STATUS: srun and MPICH's launcher would leave the other ranks waiting for this one for ever.
abort_launch() {
    case " 0 $pp_exit_codes " in *" $1 "*) return ;; esac
    trap '' TERM PIPE
    if [ "$pp_launcher" = srun ] && [ "${SLURM_STEP_NUM_TASKS:-1}" != 1 ]; then
        (enter_slurm && scancel --signal=TERM "$SLURM_JOB_ID.$SLURM_STEP_ID")
    elif [ -n "${PMI_FD-}" ]; then
        pp_say "cmd=abort exitcode=$1" >&"$PMI_FD"
    fi
} 2>/dev/null
