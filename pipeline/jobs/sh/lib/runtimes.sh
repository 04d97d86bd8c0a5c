# Tells which runtime a command starts, by what is in its executables.

# tell_binary FILE: java, node, go, python or rust; wrapper for a script, or a program that can start another;
# unwindless for one without an index of its unwind tables; else nothing.
tell_binary() {
    [ -f "$1" ] && [ -r "$1" ] || return 0
    is_binary "$1" || { pp_say wrapper && return; }
    # The names of symbols and sections lie between zero bytes.
    case $(LC_ALL=C tr '\0' '\n' <"$1" | LC_ALL=C grep -aEx \
        'JLI_Launch|_ZN4node5StartEiPPc|\.go\.buildinfo|Py_(Bytes)?Main|rustc version .*|f?exec(vp?e?|lp?)|\.eh_frame_hdr') in
        *JLI_Launch*) pp_say java ;;
        *_ZN4node*) pp_say node ;;
        *.go.buildinfo*) pp_say go ;;
        *Py_*) pp_say python ;;
        *rustc*) pp_say rust ;;
        *exec*.eh_frame_hdr*) pp_say wrapper ;;
        *.eh_frame_hdr*) ;;
        *) pp_say unwindless ;;
    esac
}

# tell_runtime COMMAND...: java, node or go, if the command is one or a wrapper of one. It fails otherwise.
tell_runtime() (
    pp_depth=$((${pp_depth:-0} + 1))
    [ $pp_depth -le 5 ] && pp_file=$(find_program "$1") || exit
    shift
    # A shell is given scripts that are not executable.
    [ -x "$pp_file" ] || [ "$(head -c 2 "$pp_file" 2>/dev/null)" = '#!' ] || exit
    pp_kind=$(tell_binary "$pp_file")
    case $pp_kind in
        java | node | go) pp_say "$pp_kind" && exit ;;
        wrapper) ;;
        *) exit 1 ;;
    esac
    if ! is_binary "$pp_file"; then
        pp_kind=$(tell_binary "$(find_program "$(print_interpreter "$pp_file")")")
        case $pp_kind in
            java | node | go) pp_say "$pp_kind" && exit ;;
            wrapper | '') tell_runtime_of_script "$pp_file" && exit ;;
            *) exit 1 ;;
        esac
    fi
    for pp_word; do
        # One that names a file may be a script, as in `sh run.sh`.
        [ ! -f "./$pp_word" ] || pp_say "./$pp_word"
        pp_say "$pp_word"
    done | tell_runtime_of_lines .
)

tell_runtime_of_script() {
    # Maven's and Gradle's scripts, and their like, start a Java that only a variable names.
    # shellcheck disable=SC2016
    ! grep -Eq '^[^#]*\$\{?JAVA_HOME' "$1" || { pp_say java && return; }
    tell_runtime_of_lines "${1%/*}" <"$1"
}

# tell_runtime_of_lines FOLDER: of the shell commands on standard input, which belong to a script in that folder.
tell_runtime_of_lines() {
    # shellcheck disable=SC2016
    head -n 200 | awk '!/^[ \t]*#/ {
        gsub(/["\047]/, "")
        gsub(/\$\(dirname \$0\)|\$\{0%\/\*\}/, "$here")
        for (count = split($0, commands, /[;&|()`]/); count; count--) {
            command = commands[count]
            while (sub(/^([ \t]+|(exec|time|if|then|else|do|while|[A-Za-z_0-9]+=[^ \t]*)([ \t]|$))/, "", command));
            if (command ~ /^[^-]/ && command !~ /^(echo|printf|test|\[) / && !seen[command]++) print command
        }
    }' | (
        set -f
        while read -r pp_first pp_others; do
            case $pp_first in '$here'/*) pp_first=$1/${pp_first#*/} ;; esac
            # shellcheck disable=SC2086 # its words
            tell_runtime "$pp_first" $pp_others </dev/null && exit
        done
        exit 1
    )
}
