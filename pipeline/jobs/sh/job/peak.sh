# The most memory that any one process of the program has held. The kernel keeps that figure, so nothing polls.
: "${pp_load-}" # Inputs from the case's script, with exec_bare_program.
: "${pp_dir-}" "${pp_own_path-}" "${pp_job-}" # Inputs from task.sh.

# Sets pp_meter to the path of a program that can ask the kernel, or to nothing, and pp_factor to what it overstates by.
find_meter() {
    { read -r pp_factor pp_meter <"$pp_job/cases/meter"; } 2>/dev/null && [ -x "$pp_meter" ] && return
    pp_found=$(
        PATH=$pp_own_path
        if pp_meter=$(find_program perl || find_program python3); then pp_say "1 $pp_meter"; else find_time; fi
    )
    pp_factor=${pp_found%% *} pp_meter=${pp_found#* }
    { pp_say "$pp_found" >"$pp_job/cases/meter"; } 2>/dev/null
}

# Not every `time` has these options. Some take the kernel's kilobytes for pages, which a known process shows.
# shellcheck disable=SC2016
find_time() {
    pp_time=$(find_program time) &&
        pp_known=$("$pp_time" -f %M -o "$pp_dir/time" awk '$1 == "VmHWM:" { print $2 }' /proc/self/status 2>/dev/null) &&
        read -r pp_told <"$pp_dir/time" || return
    pp_factor=1
    [ "$pp_told" -lt $((3 * pp_known)) ] || pp_factor=$(awk '$1 == "KernelPageSize:" { print $2; exit }' /proc/self/smaps)
    rm -f "$pp_dir/time"
    pp_say "$pp_factor $pp_time"
}

# `time` tells only of its own child, so it has to start the program. That costs about a millisecond.
# A server must get its signal itself, and note_live_peaks has its peak.
exec_metered_program() {
    case $pp_meter${pp_load:+,load} in
        */time) exec_bare_program "$pp_meter" -f 'peak-memory %M' -o "$pp_dir/time" ;;
        *) exec_bare_program ;;
    esac
}

# BusyBox's `time` ends with the bare number of the signal that ended its child. Corrects pp_status.
take_from_time() {
    [ -s "$pp_dir/time" ] || return 0
    while read -r pp_line; do
        case $pp_line in
            'peak-memory '*) pp_note "peak-memory $((${pp_line#* } / pp_factor))" ;;
            *' by signal '*) pp_status=$((128 + ${pp_line##* })) ;;
        esac
    done <"$pp_dir/time"
    rm -f "$pp_dir/time"
}

# For the program's parent, as its last act. No shell shows the peak of its reaped children, but an exec keeps it.
exec_meter() {
    unset PERL5OPT
    export LC_ALL=C
    # shellcheck disable=SC2016
    case $pp_meter in
        # A minimal Perl has getrusage only by its number, which depends on the machine type in the ELF header.
        */perl) exec "$pp_meter" -e '
            open my $self, "<", "/proc/self/exe"; read $self, my $header, 20;
            my %getrusage = (62 => 98, (map { $_ => 165 } 183, 243, 258), map { $_ => 77 } 3, 20, 21, 22, 40);
            my $call = $getrusage{unpack "x18 S", $header} or exit;
            my $usage = "\0" x 256;
            syscall($call, -1, $usage) or print "peak-memory ", (unpack "l!5", $usage)[4], "\n"' ;;
        */python3) exec "$pp_meter" -ISc 'from resource import *; print("peak-memory", getrusage(RUSAGE_CHILDREN)[2])' ;;
    esac >>"$pp_dir/facts"
}

# note_live_peaks MARK [PID...]: for processes that nobody may wait for, such as the child of a wrapper that we end.
note_live_peaks() {
    for pp_member in $(list_tree "$@"); do pp_say "/proc/$pp_member/status"; done | xargs -r cat 2>/dev/null |
        awk '$1 == "VmHWM:" && $2 > most { most = $2 } END { if (most) print "peak-memory " most }' >>"$pp_dir/facts"
}
