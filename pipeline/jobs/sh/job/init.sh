# The user's shell lines get a shell of their own, which has none of our functions and variables.
# The task becomes that shell, which runs `init` and then starts the task again: so the environment, the limits and the
# umask carry over, and nothing else. What stands before this file in a task runs twice, unless it asks pp_after_init.
# Inputs from task.sh.
: "${pp_dir-}" "${pp_hooks-}" "${pp_phase_alarm-}" "${pp_no_imports-}" "${pp_case-}" "${pp_run_dir-}" "${pp_mode-}"
: "${pp_after_init-}" "${pp_base-}" "${pp_shell-}"
: "${pp_init-}" "${pp_named_variables-}" # Inputs from the case's script.
: "${pp_on_exit-}" "${pp_folder-}" "${pp_fifo-}" "${pp_value-}" # The function `quote` sets these.

# quote NAME WORD: sets the variable to the word in quotes.
quote() {
    pp_rest=$2 pp_quoted=
    while [ "$pp_rest" != "${pp_rest#*\'}" ]; do
        pp_quoted="$pp_quoted${pp_rest%%\'*}'\\''"
        pp_rest=${pp_rest#*\'}
    done
    eval "$1=\"'\$pp_quoted\$pp_rest'\""
}

# print_lines NAME LINES: however the lines end, their variables are listed, so that the secrets can be masked.
print_lines() {
    quote pp_listing "$pp_dir/variables.$1"
    pp_listing="{ \\set >|$pp_listing; } 2>/dev/null"
    quote pp_on_exit "$pp_listing"
    printf '%s\n' "trap $pp_on_exit EXIT; trap '\\exit 143' TERM" "$2" "$pp_listing"
}

print_init() {
    case $pp_init in
        *module*)
            # `module` is a function of login shells.
            for pp_file in /etc/profile.d/*lmod.sh /etc/profile.d/modules.sh; do
                [ ! -r "$pp_file" ] || { quote pp_file "$pp_file" && pp_say "command -v module >/dev/null || . $pp_file"; }
            done
            ;;
    esac
    # Unlike `set -e`, bash's trap leaves sourced scripts alone, and few of them are written for it.
    case $pp_shell in
        */bash) print_lines init "trap 'case \$?:\${BASH_SOURCE-} in *:) \\exit ;; esac' ERR; $pp_init; trap - ERR" ;;
        *) print_lines init "set -e; $pp_init" ;;
    esac
    pp_say "set +efu; unset IFS"
}

# For each hook, a copy of the user's shell sleeps until run_lines opens its FIFO, and answers with its status.
print_hooks() {
    pp_say "("
    for pp_hook in $pp_hooks; do
        quote pp_fifo "$pp_dir/$pp_hook.fifo"
        pp_say "{ (trap - INT QUIT; set -e; command cd $pp_folder"
        case $pp_hook in ready | load) print_load_start "$pp_hook" ;; esac
        eval "print_lines $pp_hook \"\$pp_$pp_hook\""
        pp_say ") >&2; command echo \$?; } >|$pp_fifo &"
    done
    pp_say ")"
}

print_task() {
    pp_say "${pp_named_variables:+export $pp_named_variables}"
    for pp_word in "PATH=$PATH" "BASE=$PWD" "ALARM=${pp_phase_alarm-}" "TREE=${PERFPLAN_TREE-}" \
        "TASK=${PERFPLAN_TASK-}" "RUNTIME_DIR=${PERFPLAN_RUNTIME_DIR-}"; do
        quote pp_value "${pp_word#*=}"
        printf '%s ' "PERFPLAN_${pp_word%%=*}=$pp_value"
    done
    for pp_word in "$pp_shell" $pp_no_imports "$0" "$pp_case" "$pp_run_dir" "$pp_mode"; do
        quote pp_word "$pp_word"
        printf '%s ' "$pp_word"
    done
}

if [ -n "$pp_after_init" ]; then
    cd "$pp_base" || exit
elif [ -n "$pp_init$pp_hooks" ]; then
    find_shell
    quote pp_folder "$PWD"
    for pp_hook in $pp_hooks; do set -- "$@" "$pp_dir/$pp_hook.fifo"; done
    [ $# = 0 ] || mkfifo "$@" || exit
    # In braces it is all parsed before `init` can define an alias. In a file, no other user sees its secrets.
    {
        pp_say "{ set --"
        [ -z "$pp_init" ] || print_init
        [ -z "$pp_hooks" ] || print_hooks
        print_task
        pp_say "; exit; }"
    } >"$pp_dir/user.sh" || exit
    # shellcheck disable=SC2016
    exec "$pp_shell" -c 'eval "$(cat "$1")"' sh "$pp_dir/user.sh"
fi
