# Looks for what a case needs, in the place where its program runs.
# It calls pp_note from task.sh.
: "${pp_scratch-}" # Inputs from probe.sh.
: "${pp_digest-}" # Inputs from lib/.
# Inputs from the case's script, with set_environment, require_variables, enter_workdir, list_program, list_declared,
# list_launcher.
: "${pp_launcher-}" "${pp_attach-}"

probe_program() {
    [ -z "${pp_scratch-}" ] || ! is_noexec "$pp_scratch" || pp_note noexec-scratch
    pp_note "phase variables"
    (set_environment && require_variables) || exit
    pp_note "phase workdir"
    enter_workdir || exit
    pp_program=$(set_environment; list_program)
    if [ -f "$pp_program" ]; then
        pp_note "program $pp_program"
        [ -x "$pp_program" ] || pp_note not-executable
        ! is_noexec "$pp_program" || pp_note noexec-program
        pp_is_python=$(set_environment; tell_program)
        pp_note "python $pp_is_python"
        [ "$pp_is_python" != yes ] || [ "$(set_environment; tell_python "$pp_program")" = yes ] ||
            pp_note "python-behind ${pp_program##*/}"
        if is_binary "$pp_program"; then probe_binary; elif has_crlf "$pp_program"; then pp_note crlf-script; fi
    fi
    (set_environment; list_declared) | while IFS= read -r pp_path; do
        if digest_path "$pp_path" 2>/dev/null; then
            pp_note "declared $pp_digest $pp_path"
        else
            pp_note "missing $pp_path"
        fi
    done
    [ -z "${pp_launcher-}" ] || probe_launcher
    if [ -n "$pp_attach" ]; then
        if find_attached; then
            pp_note "python $(tell_python "/proc/$pp_attached/exe")"
        else
            pp_note "not-attached $pp_attached"
        fi
    fi
    pp_note "phase done"
}

is_binary() {
    case $(head -c 4 "$1") in ?ELF) ;; *) return 1 ;; esac
} 2>/dev/null

# The kernel takes the CR for a part of the interpreter's name.
has_crlf() {
    head -c 256 "$1" | awk 'NR == 1 { is_so = /^#!.*\r$/ } END { exit !is_so }'
} 2>/dev/null

# Whether a path lies on a file system that starts no programs. Of those that hold it, the innermost counts.
is_noexec() {
    pp_real=$(readlink -f "$1")/ awk '
        { folder = $2 == "/" ? "/" : $2 "/"; gsub(/\\040/, " ", folder) }
        index(ENVIRON["pp_real"], folder) == 1 && length(folder) >= longest { longest = length(folder); options = $4 }
        END { exit options !~ /(^|,)noexec(,|$)/ }' /proc/self/mounts 2>/dev/null
}

# tell_python FILE: yes for Python's interpreter and the scripts that it runs, no for others, nothing if it can't tell.
tell_python() {
    [ -f "$1" ] && [ -r "$1" ] || return 0
    if is_binary "$1"; then
        # The interpreter's entry point is among the dynamic symbols, which come early in the file.
        head -c 2000000 "$1" | tr '\0' '\n' | LC_ALL=C grep -Eq '^Py_(Bytes)?Main$' && pp_say yes || pp_say no
    elif head -n 2 "$1" | grep -q "^'\{3\}exec' "; then
        # pip starts a script in this way when the interpreter's path is too long for its first line.
        pp_say yes
    else
        case ${1##*/} in
            # A version manager's shim stands in for the interpreter. Only running it would show more.
            python | python[0-9]*) pp_say yes ;;
            # Each step adds an argument, which ends a circle of scripts.
            *) [ $# -gt 3 ] || tell_python "$(find_program "$(print_interpreter "$1")")" "$@" ;;
        esac
    fi
}

# The interpreter that a program is, or that its first line names. pip puts a long path into the second.
find_python() {
    [ "$(tell_python "$1")" = yes ] || return
    case ${1##*/} in python* | pypy*) pp_say "$1" && return ;; esac
    if is_binary "$1"; then pp_say "$1" && return; fi
    sed -n "2{s/^'''exec' \"*//p;q;}" "$1" | sed 's/"* "[$]0".*//' | grep . || find_program "$(print_interpreter "$1")"
}

# tell_command WORD...: like tell_python, but it looks behind wrappers and into shell scripts.
tell_command() (
    pp_depth=$((${pp_depth:-0} + 1)) pp_file=$(find_program "$1")
    [ $pp_depth -lt 6 ] || return 0
    case $1 in
        [!/]*/*) pp_name= ;; # The project's own program is no wrapper, whatever it is called.
        *) pp_name=${1##*/} ;;
    esac
    shift
    case "$pp_name $* " in
        uvx\ *) pp_say yes ;;
        uv\ *run\ * | poetry\ *run\ * | pipenv\ *run\ * | pdm\ *run\ * | hatch\ *run\ *)
            # A program that is nowhere to be seen is in the environment that these are about to make.
            PATH=$PWD/.venv/bin:$PATH
            tell_wrapped "$@" || pp_say yes
            ;;
        conda\ run\ * | mamba\ run\ * | micromamba\ run\ * | pixi\ run\ * | env\ * | timeout\ * | time\ * | nice\ * | \
            ionice\ * | nohup\ * | stdbuf\ * | taskset\ * | numactl\ * | chrt\ * | setarch\ * | xvfb-run\ *)
            tell_wrapped "$@" || pp_say no
            ;;
        sh\ -*c\ * | bash\ -*c\ * | dash\ -*c\ *) pp_say "${2-}" | tell_script ;;
        sh\ * | bash\ * | dash\ *) if [ -f "${1-}" ]; then tell_script <"$1"; else pp_say no; fi ;;
        *)
            pp_answer=$(tell_python "$pp_file")
            case $pp_answer/$([ "$pp_answer" != no ] || is_binary "$pp_file" || print_interpreter "$pp_file") in
                no/sh | no/bash | no/*/sh | no/*/bash | no/*/dash) tell_script <"$pp_file" ;;
                *) pp_say "$pp_answer" ;;
            esac
            ;;
    esac
)

# A wrapper starts the first of its arguments that is a program. Fails if there is none.
tell_wrapped() {
    while [ $# -gt 0 ]; do
        pp_file=$(find_program "$1")
        case $1 in
            -* | *=* | run) ;;
            python | python[0-9]* | *.py) [ -f "$pp_file" ] && [ -x "$pp_file" ] || { pp_say yes && return; } ;;
            ./*) [ -e "$1" ] || { pp_say no && return; } ;;
        esac
        if [ -f "$pp_file" ] && [ -x "$pp_file" ]; then
            tell_command "$@"
            return 0
        fi
        shift
    done
    return 1
}

# Whether the shell script on standard input starts Python, and nothing else that could be its work.
tell_script() {
    pp_answer=no
    set -f
    list_commands | {
        while read -r pp_words; do
            # shellcheck disable=SC2086 # a command's words
            case ${pp_words%% *} in
                python | python[0-9]* | *\$*/python | *\$*/python[0-9]* | *\$*PYTHON*) ;;
                *) [ "$(tell_command $pp_words </dev/null)" = yes ] || { pp_answer=no && break; } ;;
            esac
            pp_answer=yes
        done
        pp_say $pp_answer
    }
}

# Roughly the commands of a script, one on each line, without the shell's own and those that only prepare the work.
list_commands() {
    head -c 20000 | awk '
        { sub(/(^|[ \t])#.*/, "") }
        sub(/\\$/, "") { held = held $0; next }
        {
            line = held $0; held = ""
            gsub(/\$\([^()]*\)|`[^`]*`/, "$_", line)
            gsub(/[0-9]*[<>]+&?[ \t]*[^ \t;&|]+|["\047]/, "", line)
            count = split(line, commands, /[;&|]+/)
            for (i = 1; i <= count; i++) {
                $0 = commands[i]
                while ($1 ~ /^(if|then|else|elif|do|while|until|exec|time|!|[{]|[A-Za-z_][A-Za-z_0-9]*=.*)$/) { $1 = ""; $0 = $0 }
                if ($1 ~ /^(fi|done|for|[}]|\[+|test|:|\.|source|set|unset|export|cd|shift|exit|wait|trap|ulimit|umask)?$/) continue
                if ($1 !~ /^(true|echo|printf|sleep|mkdir|rm|touch|date|tee|module)$/) print
            }
        }'
}

# The program that a script's first line names, behind any `env`.
print_interpreter() {
    head -c 256 "$1" | awk 'NR == 1 && sub(/^#! */, "") {
        for (i = 1; i <= NF; i++) if ($i !~ /(^|\/)env$|^-|=/) { print $i; exit }
    }'
}

probe_binary() {
    # The loader seeks libraries beside the real file, where ldd would look beside a link to it.
    (set_environment; ldd "$(readlink -f "$pp_program")" 2>/dev/null) | awk '/=> not found/ { print $1 }' | while read -r pp_library; do
        pp_note "missing-library $pp_library"
    done
    pp_sections=$(LC_ALL=C readelf -SWn "$pp_program" 2>/dev/null) || return 0
    case $pp_sections in
        *debug_info*) return ;;
        *' .symtab '*) pp_lacking=debug_info ;;
        *' .dynsym '*) pp_lacking=symtab ;;
        *) pp_lacking=dynsym ;;
    esac
    pp_build_id=${pp_sections##*Build ID: } && pp_build_id=${pp_build_id%%[!0-9a-f]*}
    [ ! -e "/usr/lib/debug/.build-id/${pp_build_id%"${pp_build_id#??}"}/${pp_build_id#??}.debug" ] || return 0
    pp_note "lacks-section $pp_lacking"
    pp_note "binary $(tell_binary "$pp_program")"
}

# Intel MPI and MVAPICH are MPICH's kin, and their launchers serve each other.
mpi_of_program() {
    case $(ldd "$(list_program)" 2>/dev/null) in
        *libmpi.so.[2-9]0* | *libopen-pal*) pp_say "Open MPI" ;;
        *libmpich* | *libmpi.so.12*) pp_say MPICH ;;
    esac
}

probe_launcher() {
    pp_path=$(set_environment; list_launcher)
    [ -x "$pp_path" ] || { pp_note no-launcher && return; }
    pp_note "program-mpi $(set_environment; mpi_of_program)"
    pp_text=$(set_environment; "$pp_path" --version 2>&1)
    pp_note "tool $pp_launcher $(pp_say "$pp_text" | awk '/[0-9]/ { $1 = $1; print; exit }')"
    case $pp_text in
        *open-mpi* | *"Open MPI"* | *OpenRTE*) pp_note "launcher-mpi Open MPI" ;;
        *HYDRA* | *"Intel(R) MPI"*) pp_note "launcher-mpi MPICH" ;;
    esac
}

# Sets pp_attached to the pid that `attach` means, or else to what is wrong.
find_attached() {
    case $pp_attach in
        system) pp_attached=system && return ;;
        *[!0-9]*) pp_attached=$(list_named "$pp_attach") ;;
        *) identify_process "$pp_attach" && pp_attached=$pp_attach || pp_attached= ;;
    esac
    case $pp_attached in
        '') pp_attached="there is no process $pp_attach." ;;
        *" "*) pp_attached="several processes are named $pp_attach: $pp_attached." ;;
        *) return 0 ;;
    esac
    return 1
}

# The kernel keeps 15 bytes of a name. Children of one with the same name, such as workers, are left to it.
list_named() {
    cat /proc/[0-9]*/stat 2>/dev/null | pp_name=$1 LC_ALL=C awk '
        index($0, $1 " (" substr(ENVIRON["pp_name"], 1, 15) ") ") == 1 {
            pid = $1
            sub(/.*\) /, "")
            if ($1 != "Z") parent[pid] = $2
        }
        END { for (pid in parent) if (!(parent[pid] in parent)) printf "%s%s", found++ ? " " : "", pid }'
}
