# Follows a run under `revision`: notes where its code came from, which a profile would show only in part.
# It prints "copy PATH" for the work folder, "code PATH" for each program, library and script, and what imports.py finds.
: "${pp_dir-}" "${pp_bin-}" "${pp_work-}" # Inputs from task.sh.
# Inputs from the case's script, with set_environment, list_program, list_command, list_arguments.

is_shell() {
    # shellcheck disable=SC3013 # dash and BusyBox have -ef too
    [ "$1" -ef /bin/sh ] || [ "$1" -ef /bin/bash ]
}

is_shell_script() {
    ! is_binary "$1" && is_shell "$(find_program "$(print_interpreter "$1")")"
}

# The command's arguments, and the words of the shell that it is or is given.
list_mentioned() {
    list_command
    {
        if is_shell "$pp_program"; then list_command && pp_script=$(list_arguments | head -n 1); else pp_script=; fi
        ! is_shell_script "$pp_program" || pp_script=$pp_program
        [ -z "$pp_script" ] || head -c 65536 "$pp_script" | grep -v '^ *#'
    } | tr -s " \t\"';&|()<>" '\n' | head -n 1000
}

note_code() {
    pp_say "copy $(readlink -f "$pp_work")"
    pp_program=$(list_program)
    [ -f "$pp_program" ] || return 0
    {
        pp_say "$pp_program"
        ! is_shell "$pp_program" || list_arguments | head -n 1
        list_mentioned | tee "$pp_dir/mentioned" | while IFS= read -r pp_word; do
            pp_path=$(find_program "$pp_word") && [ -f "$pp_path" ] && [ -x "$pp_path" ] && pp_say "$pp_path"
        done
    } | awk '!seen[$0]++' | {
        pp_python=
        while IFS= read -r pp_path; do
            pp_say "code $(readlink -f "$pp_path")"
            ldd "$pp_path" | sed -n 's|.*=> \(/.*\) (0x.*|code \1|p'
            [ -n "$pp_python" ] || { pp_python=$(find_python "$pp_path") && pp_started=$pp_path; }
        done
        [ -z "$pp_python" ] || "$pp_python" -B "$pp_bin/imports.py" "$pp_work" "$pp_started" <"$pp_dir/mentioned"
    }
    rm -f "$pp_dir/mentioned"
}

(set_environment; note_code) >>"$pp_dir/facts" 2>/dev/null </dev/null
