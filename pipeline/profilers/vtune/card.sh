# A Xeon Phi card is reached through its host's own ssh, as VTune does. A path on it is written mic0:/path.

card_ssh() {
    pp_host=$1
    shift
    ssh -T -x -o BatchMode=yes -o ConnectTimeout=15 -o ServerAliveInterval=5 -- "$pp_host" "$@"
}

# ask_about_path micN:PATH COMMAND: the first word that the command prints of "$path".
ask_about_path() {
    pp_say "${1#*:}" | card_ssh "${1%%:*}" "IFS= read -r path && test -f \"\$path\" && $2" 2>/dev/null |
        awk 'END { if (!NF) exit 1; print $1 }'
}

# shellcheck disable=SC2016
sign_remote_path() { ask_about_path "$1" 'stat -L -c card-%i-%s-%Z "$path"'; }
# shellcheck disable=SC2016
digest_remote_path() { ask_about_path "$1" 'sha256sum <"$path"'; }
