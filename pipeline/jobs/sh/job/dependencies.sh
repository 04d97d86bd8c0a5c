# Part of a probe: prints what the cases may depend on, as "watch KIND PATH". See `Root` in store/watch.py for the kinds.
# The case's list_words prints the words of the commands and variables, list_build the build, and list_lines all shell.
: "${pp_dir-}" # Inputs from task.sh.
# Inputs from the case's script, with list_arguments, list_program, list_words, list_build, list_lines, list_output_paths,
# set_environment.
: "${pp_target_script-}"

# A folder that holds other people's files or other projects is not searched.
is_shared_folder() {
    case $1/ in / | // | /dev/* | /proc/* | /sys/* | /usr/) return 0 ;; esac
    case ${HOME-}/ in "$1"/*) return 0 ;; esac
    # shellcheck disable=SC3017 # dash and BusyBox have -k too
    [ -k "$1" ]
}

# The project of a folder is the git repository around it, or else the folder itself.
note_project() (
    cd -- "$1" 2>/dev/null || exit 0
    pp_folder=$PWD
    while ! is_shared_folder "$pp_folder" && [ ! -e "$pp_folder/.git" ]; do pp_folder=${pp_folder%/*}; done
    if ! is_shared_folder "$pp_folder"; then
        pp_say "watch project $pp_folder"
    elif ! is_shared_folder "$PWD"; then
        pp_say "watch project $PWD"
    elif [ "$PWD" = "${HOME-}" ]; then
        pp_say "watch top $PWD"
    fi
)

# note_path PATH [data]: a path that leaves the starting folder by `..` leads to more of the project.
note_path() {
    case $1 in /dev/* | /proc/* | /sys/*) return ;; /*) pp_path=$1 ;; *) pp_path=$PWD/$1 ;; esac
    if [ -f "$1" ]; then
        pp_say "watch file $pp_path"
        case $1 in ../*) note_project "${1%/*}" ;; esac
    elif [ -d "$1" ]; then
        case $1,${2-} in
            .,* | ./,* | ..,* | ../,* | ../*,) note_project "$1" ;;
            *,data) is_shared_folder "${pp_path%/}" || pp_say "watch folder $pp_path" ;;
        esac
    fi
}

note_python() {
    "$1" -c 'import sys; print("\n".join([sys.executable, sys.base_prefix] + sys.path))' 2>/dev/null </dev/null | {
        read -r pp_executable && read -r pp_prefix || exit 0
        pp_say "found $2 $pp_executable"
        pp_say "watch tool $pp_executable"
        while IFS= read -r pp_folder; do
            case $pp_folder in
                */site-packages | */dist-packages) note_packages "$pp_folder" ;;
                '' | "$pp_prefix"/lib*/python*) ;;
                *) note_path "$pp_folder" data ;;
            esac
        done
    }
}

# A package that is installed as editable stays in its own project.
note_packages() {
    pp_say "watch packages $1"
    grep -hs '"editable": *true' "$1"/*.dist-info/direct_url.json | sed -n 's|.*"file://\([^"]*\)".*|watch editable \1|p'
}

# The name only picks whom to ask. An interpreter's answer tells where its packages are.
note_executable() {
    case $(readlink -f "$1") in
        */python | */python[0-9]* | */pypy*) [ "$(tell_python "$1")" = yes ] && note_python "$1" "${1##*/}" ;;
        *) return 1 ;;
    esac
}

split_words() {
    tr -cs 'A-Za-z0-9_./+~$-' '\n' | sed "s|^\\\$HOME/|~/|" | sort -u | head -n 1000
}

# Shell on standard input depends on the files and programs that it mentions.
note_mentions() {
    split_words | while read -r pp_word; do
        case $pp_word in '~'/*) pp_word=${HOME-}/${pp_word#?/} ;; esac
        case $pp_word in
            /*) if [ -f "$pp_word" ] && [ -x "$pp_word" ]; then pp_say "$pp_word" >&3; else note_path "$pp_word"; fi ;;
            */*) note_path "$pp_word" && [ -f "$pp_word" ] && [ -x "$pp_word" ] && find_program "$pp_word" >&3 ;;
            [A-Za-z.]*) note_path "$pp_word"; find_program "$pp_word" >&3 ;;
        esac
    done 3>"$pp_dir/mentioned"
    while IFS= read -r pp_tool; do
        case ${pp_tool##*/} in python* | pypy*) note_executable "$pp_tool" && continue ;; esac
        case $pp_tool in "$PWD"/*) ;; *) pp_say "found ${pp_tool##*/} $pp_tool" ;; esac
        pp_say "watch tool $pp_tool"
    done <"$pp_dir/mentioned"
}

# Prints the shell that the program is, or that it is given to run.
print_wrapper() {
    pp_script=$pp_program
    # shellcheck disable=SC3013 # dash and BusyBox have -ef too
    if [ "$pp_program" -ef /bin/sh ] || [ "$pp_program" -ef /bin/bash ]; then
        pp_script=$(list_arguments | head -n 1)
    elif [ "$(head -c 2 "$pp_program")" != '#!' ]; then
        return
    fi
    [ -f "$pp_script" ] || return
    # Of a script in another language, only the first line names programs.
    head -c 65536 "$pp_script" | awk 'NR == 1 && /^#!/ && !/[\/ ](ba|da|k|z)?sh( |$)/ { print; exit } { print }'
}

note_program() {
    pp_program=$(list_program)
    [ -f "$pp_program" ] || return 0
    pp_say "watch tool $pp_program"
    if note_executable "$pp_program"; then
        # Python imports from its script's folder.
        pp_script=$(list_arguments | head -n 1)
        case $pp_script in *.py) note_project "${pp_script%/*}" ;; esac
    else
        ldd "$pp_program" 2>/dev/null | sed -n 's|.*=> \(/.*\) (0x.*|watch tool \1|p'
        pp_wrapper=$(print_wrapper)
    fi
}

note_dependencies() {
    pp_wrapper=
    [ -n "$pp_target_script" ] || note_program
    note_project .
    list_words | while IFS= read -r pp_word; do
        note_path "$pp_word" data
        case $pp_word in *=*) note_path "${pp_word#*=}" data ;; esac
    done
    list_build | split_words | while read -r pp_word; do
        case $pp_word in /*) [ ! -d "$pp_word" ] || note_project "$pp_word" ;; esac
    done
    { list_lines; pp_say "$pp_wrapper"; } | note_mentions
    list_output_paths
}

! command -v list_words >/dev/null || (set_environment; note_dependencies)
