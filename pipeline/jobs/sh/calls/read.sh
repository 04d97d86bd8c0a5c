# read FILE OFFSET [unmasked]: prints up to 8 MiB of a log from that byte on, or with a negative offset its last bytes.
: "${pp_job-}" # Inputs from the controller.
[ -e "$pp_job/$1" ] || exit 0
pp_secrets='' pp_original=${1%/*}/raw/${1##*/}
if [ -z "$3" ]; then
    pp_secrets=$(list_secrets "$pp_job/${1%/*}")
elif [ -e "$pp_job/$pp_original" ]; then
    set -- "$pp_original" "$2"
fi
case $2 in
    # The cut may fall inside a secret.
    -*) tail -c $((8192 - $2)) "$pp_job/$1" | mask "$pp_secrets" | tail -c "${2#-}" ;;
    *) tail -c "+$(($2 + 1))" "$pp_job/$1" | head -c $((8388608 + 8192)) | mask "$pp_secrets" | head -c 8388608 ;;
esac
