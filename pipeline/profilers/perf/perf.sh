# perf attaches to the held program from a session of its own, so a launcher that kills the program spares the data.
# It calls hold_program, drop_program, release_program, finish_profiler from program.sh; show from support.sh.
# Inputs from the case's script, with exec_profiler.
: "${pp_analysis-}" "${pp_attach-}" "${pp_copies_stacks-}" "${pp_launcher-}" "${pp_needed_event-}" "${pp_delay-}"
: "${pp_rate-}"
: "${pp_rank-}" "${pp_world-}" "${pp_profiled_ranks-}" # Inputs from rank.sh.
: "${pp_case-}" "${pp_dir-}" "${pp_job-}" "${pp_newline-}" "${pp_alarm-}" # Inputs from task.sh.

probe_profiler() {
    command -v perf >/dev/null || pp_fail "perf is not on the PATH"
    perf --version || return
    [ "${pp_analysis-}" != counters ] || is_counted cycles || pp_note no-counters
}

is_counted() {
    ! perf stat --event "$1" true 2>&1 | grep -q 'not supported'
}

# Options that depend on the user, the kernel and how perf was built.
list_perf_options() {
    [ "$pp_paranoid" -le 1 ] || [ "$(id -u)" = 0 ] || printf '%s ' --all-user --user-callchains
    # Most builds have them all, and each question takes a start of perf.
    pp_option='-z --buildid-mmap --synth=task'
    # shellcheck disable=SC2086 # one option a word
    ! perf record --dry-run --no-bpf-event $pp_option >/dev/null 2>&1 || { printf '%s ' $pp_option && return; }
    for pp_option in -z --buildid-mmap --synth=task; do
        ! perf record --dry-run --no-bpf-event $pp_option >/dev/null 2>&1 || printf '%s ' $pp_option
    done
}

# Up to 6.1, perf reads all the kernel's symbols before it records, even if it may not sample the kernel. That is most
# of its start. `perf script record` is the same command, and can be told to read another file.
print_shortcut() {
    set -- script --kallsyms /dev/null
    perf --version | grep -Eq ' ([45]\.|6\.[01]([^0-9]|$))' && perf "$@" record --dry-run >/dev/null 2>&1 && pp_say "$*"
}

# From 6.16 to early 7.2, perf aborts when what it takes from its buffer at once compresses to more than 64 KB.
print_larger_buffer() {
    perf --version | grep -Eq ' (6\.1[6-9]|7\.[012])([^0-9]|$)' || pp_say "-m 512"
}

# The user's ~/.perfconfig must not change the experiment, and a symbol server must not stall it.
isolate_perf() {
    export PERF_CONFIG=/dev/null DEBUGINFOD_URLS=
}

# For perf alone: the program keeps its limits.
# shellcheck disable=SC3045 # dash and BusyBox have these options too
raise_lock_limit() {
    [ -z "$pp_rank" ] || ulimit -S -l "$(ulimit -H -l)"
}

# may_lock MEGABYTES: with CAP_IPC_LOCK, or a limit that has room for so many a core.
may_lock() {
    awk -v megabytes="$1" '$1 == "CapEff:" { may_pin = $2 ~ /[4567cdef]...$/ } $1 == "processor" { cores++ } /^Max locked/ { limit = $4 }
        END { exit !(cores <= 64 && (may_pin || limit == "unlimited" || limit >= cores * megabytes * 1100000)) }' \
        /proc/self/status /proc/cpuinfo /proc/self/limits
}

# fit_buffer RANKS CORES SHARED OWN PAGE: the largest buffer up to the usual 512 that each rank can have, all in kilobytes.
# A perf locks a buffer and a page for every core. The user has SHARED for each core, which goes to whoever comes first.
# Beyond that, each process has OWN. The user's other jobs may have come first, so only small buffers count on SHARED.
fit_buffer() {
    pp_buffer=512
    while [ $pp_buffer -ge "$5" ]; do
        pp_need=$(($2 * (pp_buffer + $5)))
        [ $pp_need -gt "$4" ] || return 0
        [ "$1" != 1 ] && [ $pp_buffer -gt 128 ] || [ $(($1 * pp_need)) -gt $(($2 * $3 + $4)) ] || return 0
        pp_buffer=$((pp_buffer / 2))
    done
    pp_buffer=0
}

# Sets pp_neighbours to how many perfs may share this node.
count_neighbours() {
    pp_neighbours=${MPI_LOCALNRANKS:-${OMPI_COMM_WORLD_LOCAL_SIZE:-${MV2_COMM_WORLD_LOCAL_SIZE:-${PALS_LOCAL_SIZE-}}}}
    [ "$pp_launcher" != srun ] || pp_neighbours=$(pp_say "${SLURM_STEP_TASKS_PER_NODE-}" | tr , '\n' | sort -n | tail -n 1)
    pp_neighbours=${pp_neighbours%%[!0-9]*}
    pp_neighbours=${pp_neighbours:-${pp_world:-128}}
    # shellcheck disable=SC2086 # a list of ranks
    set -- $pp_profiled_ranks
    [ $# = 0 ] || [ $# -ge "$pp_neighbours" ] || pp_neighbours=$#
}

# The first perf of a node would take all the locked memory that they share.
share_locked_memory() {
    # shellcheck disable=SC2046 # a list of numbers
    set -- $(awk -F '[ \t,]+' '
        FILENAME ~ /online/ { for (i = 1; i <= NF; i++) cores += split($i, ends, "-") == 2 ? ends[2] - ends[1] + 1 : 1 }
        FILENAME ~ /mlock/ { shared = $1 }
        /^Max locked/ { own = $5 == "unlimited" ? 2^30 : int($5 / 1024) }
        $1 == "CapEff:" && $2 ~ /[4567cdef]...$/ { own = 2^30 }
        $1 == "KernelPageSize:" { printf "%d %d %d %d\n", cores, shared, own, $2; exit }' /sys/devices/system/cpu/online \
        /proc/sys/kernel/perf_event_mlock_kb /proc/self/limits /proc/self/status /proc/self/smaps 2>/dev/null)
    [ $# = 4 ] && [ "$pp_paranoid" -ge 0 ] || return 0
    count_neighbours
    fit_buffer "$pp_neighbours" "$@"
    # perf empties its buffer when that is half full, and a sample must still fit in then.
    if [ $((pp_buffer * 1024)) -le $((2 * ${pp_copies_stacks:-0})) ]; then
        pp_fail "The buffers of $pp_neighbours perfs on $1 cores don't fit in $3 KB of locked memory each."
    fi
    pp_perf_options="-m ${pp_buffer}K $pp_perf_options"
    # Copies of the stack would overrun a small buffer at the usual rate.
    [ -n "$pp_rate" ] && [ $pp_buffer -lt 256 ] || return 0
    pp_rate=$((pp_rate * pp_buffer / 256))
    [ "$pp_rank" != 0 ] || pp_tell "locked memory leaves each perf a buffer of $pp_buffer KB, so it takes $pp_rate samples a second"
}

# ask_once FUNCTION: sets pp_answer to the line that it prints of this perf, which the job then remembers.
ask_once() {
    pp_perf=$(command -v perf) || pp_fail "perf is not on the PATH"
    read -r pp_paranoid </proc/sys/kernel/perf_event_paranoid
    read -r pp_node </proc/sys/kernel/hostname
    pp_memory=$pp_job/cases/$1-$pp_node-$pp_paranoid
    { read -r pp_answer && read -r pp_asked; } 2>/dev/null <"$pp_memory" && [ "$pp_asked" = "$pp_perf" ] && return
    pp_answer=$(isolate_perf; "$1")
    { pp_say "$pp_answer$pp_newline$pp_perf" >"$pp_memory"; } 2>/dev/null
}

prepare_profiler() {
    ask_once list_perf_options
    pp_perf_options=$pp_answer
    # The held shell's libc must stay unknown to perf, which would unwind the program's by its address.
    # A process that was there before has all its mappings to tell.
    [ -z "$pp_attach" ] || pp_perf_options=${pp_perf_options%--synth=task*}
    # The usual buffer holds 60 ms of dwarf samples, which a busy machine overruns.
    if [ -n "$pp_copies_stacks" ] && [ -z "$pp_launcher" ] && may_lock 2; then
        ask_once print_larger_buffer
        [ -z "$pp_answer" ] || [ "$pp_copies_stacks" -le 8192 ] || ! may_lock 8 || pp_answer='-m 2048'
        pp_perf_options="$pp_answer $pp_perf_options"
    fi
    [ -z "$pp_rank" ] || [ "$pp_analysis" = counters ] || share_locked_memory
    # The stack at which a thread waits is taken in the kernel.
    case $pp_analysis,$pp_perf_options in
        threading,*--all-user*) ;;
        threading,*) pp_perf_options="$pp_perf_options --event=context-switches/period=1/" ;;
    esac
    # perf would sample a clock in place of cycles, and say nothing.
    case $pp_case in
        trial-*) [ -z "$pp_needed_event" ] || is_counted "$pp_needed_event" || pp_fail "The $pp_needed_event event is not supported." ;;
    esac
    pp_note "options $pp_perf_options"
    { read -r pp_max_stack </proc/sys/kernel/perf_event_max_stack; } 2>/dev/null
    pp_note "max-stack ${pp_max_stack-}"
    read -r pp_boot </proc/sys/kernel/random/boot_id
    case $pp_perf_options in
        *--all-user*) ask_once print_shortcut; pp_shortcut=$pp_answer ;;
        *) pp_note "sampled-boot ${pp_boot%%-*}"; offer_idle_time ;;
    esac
}

profile_program() {
    adapt_to_runtime
    # The CPU time of the children that have looked into the program must not pass for the program's.
    if [ -n "$pp_is_news${pp_options_variable-}" ]; then (record_program); else record_program; fi
}

record_program() {
    mkfifo "$pp_dir/control.fifo" "$pp_dir/ack.fifo" || exit
    hold_program export_runtime_options
    exec 7<>"$pp_dir/control.fifo"
    # shellcheck disable=SC2086 # one option a word
    (isolate_perf; raise_lock_limit; exec_profiler $pp_perf_options) 8>"$pp_dir/ack.fifo" >"$pp_dir/profiler.log" 2>&1 6>&- &
    pp_profiler_pid=$!
    exec 8<"$pp_dir/ack.fifo"

    # perf answers once it is attached, and closes the FIFO if it can't.
    if [ -z "$pp_delay" ]; then echo enable; else echo disable; fi >&7
    set_alarm 60 kill -KILL "$pp_profiler_pid"
    read -r _ <&8 && pp_answered=yes || pp_answered=
    clear_alarm "$pp_alarm"
    await_quiet
    if [ -z "$pp_answered" ]; then
        drop_program
        pp_say failed >"$pp_dir/result"
    else
        set_alarm "$pp_delay" echo enable >&7
        pp_delay_alarm=$pp_alarm
        release_program
        clear_alarm "$pp_delay_alarm"
    fi
    finish_profiler
    [ -n "$pp_answered" ] || blame_setting >>"$pp_dir/profiler.log"
    keep_maps
}

# perf has one message for every refusal, whether or not a lower setting would help.
blame_setting() {
    [ "$pp_attach" = system ] && pp_allowing=0 || pp_allowing=2
    [ "$pp_paranoid" -gt "$pp_allowing" ] && grep -q perf_event_paranoid "$pp_dir/profiler.log" || return 0
    pp_say "perf: kernel.perf_event_paranoid is $pp_paranoid, and this needs $pp_allowing"
}

trial_worked() {
    profiler_has_ended
}

profiler_has_ended() {
    grep -Eqs 'Captured and wrote|;.*;.*;' profiler.log
}

describe_profiler() {
    show perf version --build-options
    show perf stat true
}
