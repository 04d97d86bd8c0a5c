# Keeps the values of secret variables out of logs. Each task lists the variables that it saw in files `variables.*`.
# What looks secret is defined in experiment/secrets.py, which gives us pp_secret_rules.
: "${pp_secret_rules-}" # Inputs from the controller.

# For awk. find_secrets puts a variable's secrets among the keys of `secrets`, and says whether it has any.
pp_find_secrets=$pp_secret_rules'
function find_secrets(name, value,    found, form, rest, part) {
    name = toupper(name)
    if (name ~ secret_name && name !~ innocent_name && is_telling(value)) found = keep(value)
    for (form = 1; form in body; form++)
        for (rest = " " value; match(rest, lead[form] body[form] trail[form]); ) {
            part = substr(rest, RSTART, RLENGTH)
            rest = substr(rest, RSTART + RLENGTH)
            sub("^" lead[form], "", part)
            if (trail[form] != "") sub(trail[form] "$", "", part)
            if (length(part) >= least[form]) found = keep(part)
        }
    return found
}
function is_telling(value) {
    return length(value) >= shortest && (tolower(value) !~ innocent_value || length(value) == 40 && value ~ base64)
}
function keep(value,    lines, count) {
    for (count = split(value, lines, "\n"); count; count--) {
        gsub(/^[ \t]+|[ \t\r]+$/, "", lines[count])
        if (length(lines[count]) >= shortest) secrets[lines[count]]
    }
    return 1
}'

# list_secrets FOLDER: each line of each secret, the longest first. The listings are those of `set` and `export -p`.
list_secrets() {
    LC_ALL=C awk "$pp_find_secrets"'
        function unquote(text, file,    value, quote, sign) {
            for (;;) {
                if (!match(text, /[\047"\\$]/)) {
                    value = value text
                    if (quote == "" || (getline text <file) <= 0) return value
                    value = value "\n"
                    continue
                }
                value = value substr(text, 1, RSTART - 1)
                sign = substr(text, RSTART, 1)
                text = substr(text, RSTART + 1)
                if (quote == "" && sign == "$" && text ~ /^\047/) { quote = "$\047"; text = substr(text, 2) }
                else if (quote == "" && sign ~ /[\047"]/) quote = sign
                else if (sign == substr(quote, length(quote))) quote = ""
                else if (sign != "\\" || quote == "\047") value = value sign
                else if (quote == "$\047" && text ~ /^[0-7][0-7][0-7]/) {
                    value = value sprintf("%c", substr(text, 1, 1) * 64 + substr(text, 2, 1) * 8 + substr(text, 3, 1))
                    text = substr(text, 4)
                } else {
                    sign = substr(text, 1, 1)
                    value = value (quote != "$\047" || sign !~ /[a-zE]/ ? sign : sign == "t" ? "\t" : "\n")
                    text = substr(text, 2)
                }
            }
        }
        BEGIN {
            for (name in ENVIRON) find_secrets(name, ENVIRON[name])
            for (i = 1; i < ARGC; i++) {
                # bash lists its functions last.
                while ((getline line <ARGV[i]) > 0 && line !~ /^[^ =]+ \(\) $/) {
                    sub(/^(export|declare -[a-zA-Z]+) /, "", line)
                    if (!(at = index(line, "="))) continue
                    name = substr(line, 1, at - 1)
                    find_secrets(name, unquote(substr(line, at + 1), ARGV[i]))
                }
                close(ARGV[i])
            }
            for (secret in secrets) {
                for (i = ++count; i > 1 && length(sorted[i - 1]) < length(secret); i--) sorted[i] = sorted[i - 1]
                sorted[i] = secret
            }
            for (i = 1; i <= count; i++) print sorted[i]
        }' "$1"/variables.* "$1"/*/variables.* "$1"/ranks/*/variables.* "$1"/control/ranks/*/variables.*
}

# mask SECRETS [notes|rows]: a filter. Stars keep the length, so a log can be followed by its offsets.
# Notes are read by programs, and a password such as "test" must not change the paths and keys in them.
# In captured source, only the rows of text change.
mask() {
    [ -n "$1" ] || { cat; return; }
    # Through a descriptor, since other users can read a command line.
    LC_ALL=C sed -f /proc/self/fd/3 3<<END
$(pp_say "$1" | LC_ALL=C awk -v notes="${2-}" "$pp_secret_rules"'
    notes != "notes" || length($0) >= long || length($0) >= shortest_distinctive && $0 ~ distinctive {
        stars = $0
        gsub(/./, "*", stars)
        gsub(/[][\\\/.*^$]/, "\\\\&")
        print (notes == "rows" ? "/^| /" : "") "s/" $0 "/" stars "/g"
    }')
END
}

# holds_secret SECRETS FILE...: BusyBox's grep sees nothing behind a NUL.
holds_secret() {
    pp_wanted=$1
    shift
    cat "$@" 2>/dev/null | tr '\0' '\n' | LC_ALL=C grep -qF -f /proc/self/fd/3 3<<END
$pp_wanted
END
}

# mask_attempt FOLDER: the original of a file that changes stays in the raw data beside it.
mask_attempt() {
    pp_secrets=$(list_secrets "$1") || return
    pp_masked=$1
    [ -z "$pp_secrets" ] || [ ! -d "$1/outputs" ] || mask_outputs || return
    set --
    for pp_file in "$pp_masked"/* "$pp_masked"/control/* "$pp_masked"/ranks/*/* "$pp_masked"/control/ranks/*/*; do
        case ${pp_file##*/} in
            variables.* | user.sh | SHA256SUMS*) ;;
            *) [ ! -f "$pp_file" ] || set -- "$@" "$pp_file" ;;
        esac
    done
    [ -n "$pp_secrets" ] && [ $# -gt 0 ] && holds_secret "$pp_secrets" "$@" || return 0
    for pp_file; do
        holds_secret "$pp_secrets" "$pp_file" || continue
        case ${pp_file##*/} in stdout | stderr | *.log) pp_notes= ;; source) pp_notes=rows ;; *) pp_notes=notes ;; esac
        mask_file "$pp_file" "${pp_file%/*}/raw/${pp_file##*/}" $pp_notes || return
        [ "$pp_notes" != rows ] || rm "${pp_file%/*}/raw/source"
    done
}

mask_outputs() {
    find "$pp_masked/outputs" -type f -exec cat {} + | holds_secret "$pp_secrets" - || return 0
    find "$pp_masked/outputs" -type f | while IFS= read -r pp_file; do
        ! holds_secret "$pp_secrets" "$pp_file" || mask_file "$pp_file" "$pp_masked/raw/${pp_file#"$pp_masked"/}" || exit
    done
}

# mask_file FILE ORIGINAL [notes|rows]
mask_file() {
    make_private "${2%/*}"
    mask "$pp_secrets" "${3-}" <"$1" >"$2.masked" || return
    [ -e "$2" ] || { ln "$1" "$2" 2>/dev/null || cp "$1" "$2"; } || return
    mv "$2.masked" "$1" && chmod 600 "$2"
}
