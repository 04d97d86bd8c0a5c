# VTune starts the program itself, with no shell between them, so the case's exec_profiler is VTune's command line.
# It calls show from support.sh; list_cards, on_card, stage_target, write_launcher, finish_on_target from card-host.sh.
# Inputs from the case's script, with finalize_result.
: "${pp_target-}" "${pp_curable-}" "${pp_driver_fault-}" "${pp_target_script-}" "${pp_delay-}" "${pp_duration-}" "${pp_fatal-}"
: "${pp_work-}" "${pp_launcher-}" "${pp_uses_driver-}" "${pp_collects_for-}"
: "${pp_dir-}" "${pp_run_dir-}" "${pp_case-}" "${pp_job-}" "${pp_id-}" "${pp_signature-}" "${pp_task_dir-}" # Inputs from task.sh.
: "${pp_pid-}" # Inputs from program.sh, with allow_for_start_up, hold_program, release_program, judge_status.
pp_starts_program=yes pp_receives_itt=yes

list_vtune_candidates() {
    # No version since 2018 knows the cards, and those from 2020 keep an amplxe-cl that only warns.
    [ -z "$pp_target" ] || find_program amplxe-cl || printf '%s\n' /opt/intel/vtune_amplifier_xe*/bin64/amplxe-cl | sort -r
    find_program vtune
    find_program amplxe-cl
    for pp_root in "${VTUNE_PROFILER_DIR-}" /opt/intel/oneapi/vtune/latest "${HOME-}/intel/oneapi/vtune/latest"; do
        [ -n "$pp_target" ] || pp_say "$pp_root/bin64/vtune"
    done
    [ -d /opt/intel ] || return 0
    [ -n "$pp_target" ] || printf '%s\n' /opt/intel/vtune_profiler*/bin64/vtune | sort -r
    printf '%s\n' /opt/intel/vtune_amplifier_20*/bin64/amplxe-cl | sort -r
    printf '%s\n' /opt/intel/vtune_amplifier_xe*/bin64/amplxe-cl | sort -r
}

prepare_profiler() {
    pp_vtune=$(list_vtune_candidates | while IFS= read -r pp_path; do
        [ ! -x "$pp_path" ] || { readlink -f "$pp_path" && break; }
    done)
    [ -n "$pp_vtune" ] || pp_fail "neither vtune nor amplxe-cl is on the PATH or under /opt/intel"
    pp_vtune_root=${pp_vtune%/*/*}
    sign_path "$pp_vtune"
    pp_cache=$pp_job/cases/vtune-$pp_signature
    if ! { read -r pp_vtune_version <"$pp_cache"; } 2>/dev/null; then
        pp_vtune_version=$("$pp_vtune" --version 2>&1 | grep 'VTune.* 20[0-9][0-9]' | grep -v -i deprecat | head -n 1)
        [ -n "$pp_vtune_version" ] || pp_fail "$pp_vtune does not tell its version"
        { pp_say "$pp_vtune_version" >"$pp_cache"; } 2>/dev/null
    fi
    pp_vtune_year=${pp_vtune_version#* 20}
    pp_vtune_year=20${pp_vtune_year%"${pp_vtune_year#??}"}

    # `resolve` finalizes, and from all samples, where VTune's default thins them out.
    pp_defer=-no-auto-finalize pp_in_full=
    [ "$pp_vtune_year" -lt 2018 ] || pp_defer=-finalization-mode=deferred pp_in_full=-finalization-mode=full
}

probe_profiler() {
    prepare_profiler
    pp_say "$pp_vtune_version"
    [ -n "$pp_target" ] || pp_group=$("$pp_vtune_root/sepdk/src/insmod-sep" -q 2>&1 | sed -n 's/^sep.*group "\([^"]*\)".* "660".*/\1/p')
    [ -z "${pp_group-}" ] || id -Gn | grep -qwF "$pp_group" || [ "$(id -u)" = 0 ] || pp_note "driver-group $pp_group"
}

describe_profiler() {
    show "$pp_vtune_root/sepdk/src/insmod-sep" -q
    [ -z "$pp_target" ] || show "$pp_vtune_root/bin64/sep" -version -mic
    for pp_checker in "$pp_vtune_root"/bin64/*-self-checker.sh; do
        [ ! -x "$pp_checker" ] || show "$pp_checker"
    done
    [ -z "$pp_target" ] || show list_cards
    export AMPLXE_LOG_DIR="$pp_dir/logs"
}

trial_worked() {
    { sed -n 's/^peak-memory/profiler-peak/p' facts >"$pp_job/cases/vtune-peak"; } 2>/dev/null
    set -- raw/vtune*
    [ -d "$1" ]
}

# After a failed trial, prints the set-up steps that may cure it, and then a note for the user.
print_cure() {
    [ -n "$pp_curable" ] && { grep -q '^timeout' facts || grep -Eq "$pp_driver_fault" profiler.log; } || return 0
    printf '%s\n' "driver mpss" "the trial collection hung or met a fault of the driver; setting up again"
}

# command_vtune COMMAND SECONDS
command_vtune() {
    for pp_result in "$pp_run_dir"/raw/vtune "$pp_run_dir/raw/vtune.$(uname -n)"; do
        [ ! -d "$pp_result" ] || within "$2" "$pp_vtune" -command "$1" -result-dir "$pp_result" >/dev/null 2>&1
    done
}

# `duration` is VTune's own business, so this alarm means that it is late. It may still be saving its data.
halt_profiler() {
    command_vtune stop 2
    if [ "$1" = duration ]; then pp_patience=120; else pp_patience=1; fi
    while [ $pp_patience -gt 0 ] && kill -0 "$pp_pid" 2>/dev/null; do
        sleep 1
        pp_patience=$((pp_patience - 1))
    done
    [ "$1" != duration ] || ! kill -0 "$pp_pid" 2>/dev/null || pp_note hung
}

# The guard calls this when the job is stopped, before it ends the processes.
interrupt_profiler() {
    { read -r pp_vtune; read -r PATH; } <"$pp_dir/tools"
    [ -z "$pp_target_script" ] || within 3 on_card end_program &
    command_vtune stop 2
    wait
}

# -resume-after changed its unit in some release, and so is no use. A paused VTune may tell of its start in either way.
resume_after_delay() {
    pp_begun='(vtune|amplxe): Collection (started|paused)'
    resume_if_silent &
    { tail -f "$pp_run_dir/stderr" & } | grep -Eq "$pp_begun"
    sleep "$pp_delay"
    resume_collection
}

resume_if_silent() {
    sleep "$pp_delay"
    sleep 10
    grep -Eq "$pp_begun" "$pp_run_dir/stderr" || resume_collection
}

# -duration includes the delay, which is too much for a VTune that does not count its pauses.
resume_collection() {
    command_vtune resume 60
    [ -n "$pp_collects_for" ] || return 0
    sleep "$pp_collects_for"
    command_vtune stop 60
}

card_run_name() {
    case $pp_dir in "$pp_job"/runs/*) pp_say "$pp_id${pp_dir#"$pp_job"/runs}" | tr / - ;; esac
}

profile_program() {
    if [ -n "$pp_target" ]; then
        stage_target && { [ -z "$pp_target_script" ] || write_launcher; } || exit
    fi 2>>"$pp_dir/profiler.log"
    printf '%s\n' "$pp_vtune" "$PATH" >"$pp_run_dir/tools"
    printf '%s\n' "$pp_case" "$pp_run_dir" >"$pp_task_dir/interruptible"
    : >"$pp_dir/stderr"
    cat "$pp_job/cases/vtune-peak" >>"$pp_dir/facts" 2>/dev/null
    [ -z "$pp_delay" ] || resume_after_delay >/dev/null 2>&1 &
    allow_for_start_up
    read -r pp_began _ </proc/uptime
    hold_program
    release_program
    read -r pp_ended _ </proc/uptime
    end_tree "${PERFPLAN_TREE}program/"
    rm -f "$pp_task_dir/interruptible" "$pp_run_dir/tools"
    separate_messages
    [ -z "$pp_target" ] || take_card_status
    # The status of a program that -duration ended means nothing. The controller judges more finely.
    if [ -n "$pp_duration" ] && ! grep -Eq '^(timeout|hung)' "$pp_dir/facts"; then
        [ $((${pp_ended%.*} - ${pp_began%.*})) -lt "${pp_duration%.*}" ] || pp_say ok >"$pp_dir/result"
    fi
    ! grep -Eq "$pp_fatal" "$pp_dir/profiler.log" || { pp_note profiler-gave-up && pp_say failed >"$pp_dir/result"; }
}

separate_messages() {
    grep -a -o -E '(vtune|amplxe): .*' "$pp_dir/stderr" >>"$pp_dir/profiler.log"
    grep -a -v -E '^(vtune|amplxe): ' "$pp_dir/stderr" >"$pp_dir/stderr.new"
    mv "$pp_dir/stderr.new" "$pp_dir/stderr"
}

take_card_status() {
    pp_answer=$(finish_on_target "$(card_run_name)" 2>>"$pp_dir/profiler.log")
    pp_say "$pp_answer" | sed -n 's/^stderr //p' >>"$pp_dir/stderr"
    pp_status=$(pp_say "$pp_answer" | sed -n 's/^exit //p')
    [ -z "$pp_status" ] || grep -Eq '^(timeout|duration)' "$pp_dir/facts" || { rm -f "$pp_dir/result" && judge_status; }
}

export_profile() {
    prepare_profiler
    [ -z "$pp_target" ] || stage_target
    rm -rf "$pp_dir/raw/exported"
    pp_status=0
    # Under MPI, VTune adds the host or the rank to the name.
    for pp_result in "$pp_dir"/raw/vtune "$pp_dir"/raw/vtune.*; do
        [ ! -d "$pp_result" ] || export_result || pp_status=1
    done >&2
    [ -z "$pp_target" ] || on_card release_run "$(card_run_name)" >&2
    return $pp_status
}

export_result() {
    set --
    for pp_folder in "$pp_work" /opt/mpss/*/sysroots/k1om-mpss-linux/boot; do
        [ ! -d "$pp_folder" ] || set -- "$@" -search-dir "$pp_folder"
    done
    within 7200 finalize_result "$@"
    # In the C locale, numbers have decimal points.
    (
        export LC_ALL=C
        [ -n "$pp_launcher" ] || { export_reports "$pp_dir"; exit; }
        # A host's ranks share one result, where each is a process named like "app (rank 3)".
        print_report hotspots -group-by process | cut -f 1 | tr -d '"' >"$pp_dir/processes"
        sed -n 's/.* (rank \([0-9]*\))$/\1/p' "$pp_dir/processes" | sort -u | while read -r pp_rank; do
            # A rank may have several, such as a wrapper. Filters on one column add up.
            set --
            while IFS= read -r pp_process; do
                case $pp_process in *" (rank $pp_rank)") set -- "$@" -filter "process=$pp_process" ;; esac
            done <"$pp_dir/processes"
            export_reports "$pp_dir/ranks/$pp_rank" "$@"
        done
    )
}

# Some versions leave the file of -report-output empty, so a report is taken from standard output.
print_report() {
    within 7200 "$pp_vtune" -report "$@" -result-dir "$pp_result" -format csv -csv-delimiter tab </dev/null
}

# export_reports FOLDER [FILTER...]: not every analysis has every report.
export_reports() {
    pp_exported=$1/raw/exported/${pp_result##*/}
    shift
    mkdir -p "$pp_exported" || return
    print_report summary "$@" >"$pp_exported/summary.csv"
    print_report hotspots "$@" >"$pp_exported/hotspots.csv"
    print_report top-down -call-stack-mode all "$@" >"$pp_exported/top-down.csv"
    [ -z "$pp_uses_driver" ] || print_report hw-events "$@" >"$pp_exported/hw-events.csv"
    [ -s "$pp_exported/summary.csv" ] || return
    export_details "$@" 2>"$pp_exported/details.log"
    return 0
}

# A version that lacks one of these options still gives a right profile, so its complaints are no finding.
export_details() {
    [ -s "$pp_exported/hotspots.csv" ] || [ -s "$pp_exported/top-down.csv" ] || return
    for pp_paths in 'module-path,source-file-path,' ''; do
        print_report hotspots -group-by "function,${pp_paths}source-line" "$@" >"$pp_exported/lines.csv"
        ! grep -q 'Source Line' "$pp_exported/lines.csv" || break
    done
    print_report top-down -call-stack-mode all -inline-mode off "$@" >"$pp_exported/not-inlined.csv"
    print_report hotspots -group-by task,thread "$@" >"$pp_exported/tasks.csv"
    list_longest_tasks >"$pp_exported/task-names"
    pp_number=0
    while IFS= read -r pp_task_name; do
        pp_number=$((pp_number + 1))
        print_report top-down -call-stack-mode all -filter "task=$pp_task_name" "$@" >"$pp_exported/task-$pp_number.csv"
    done <"$pp_exported/task-names"
}

# for_each_row PROGRAM FILE...: awk, in which cell(TITLE) is a column of the row, without its quotes.
for_each_row() {
    pp_rows=$1
    shift
    LC_ALL=C awk -F '\t' '
        function cell(title,    text) {
            text = title in column ? $column[title] : ""
            if (text ~ /^".*"$/) { text = substr(text, 2, length(text) - 2); gsub(/""/, "\"", text) }
            return text
        }
        FNR == 1 { has_header = 0; split("", column) }
        NF < 2 { next }
        !has_header++ { for (i = NF; i; i--) { sub(/:Self$/, "", $i); column[$i] = i }; next }
        '"$pp_rows" "$@"
}

# Each costs a report.
list_longest_tasks() {
    for_each_row '
        cell("Task Count") + 0 && cell("Task Type") != "[Outside any task]" { seconds[cell("Task Type")] += cell("Task Time") }
        END { for (name in seconds) printf "%f %s\n", seconds[name], name }' "$pp_exported/tasks.csv" |
        sort -rn | head -n 10 | cut -d ' ' -f 2-
}

# For sources.sh. A file's base name alone might lead to a namesake, so only those with a path count.
list_hot_code() {
    for pp_lines in "$pp_dir"/raw/exported/*/lines.csv "$pp_dir"/ranks/*/raw/exported/*/lines.csv; do
        [ ! -s "$pp_lines" ] || for_each_row '
            cell("Source File Path") ~ /^\// && cell("Source Line") + 0 && rows++ < 2000 {
                if (!((key = cell("Module Path") "\t" cell("Source File Path")) in lines)) order[++count] = key
                lines[key] = lines[key] " " cell("Source Line")
            }
            END { for (i = 1; i <= count && i <= 100; i++) print order[i] "\t" lines[order[i]] }' "$pp_lines"
    done | while IFS='	' read -r pp_module pp_file pp_lines; do
        [ -f "$pp_module" ] && sign_path "$pp_module" || continue
        printf 'file\t%s\t%s\t%s\t%s\n' "$pp_file" "$pp_lines" "$pp_job/symbols/$pp_signature" "$pp_module"
    done
}
