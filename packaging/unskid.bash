# Bash completion for unskid. Commands and options come from its own help, so they never go stale.
# shellcheck shell=bash

_unskid_words() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# The values that an option takes, if they are few.
_unskid_values() {
    case $1:$2 in
    diff:--format) echo text json ;;
    *:--format) echo text json csv html pprof callgrind folded ;;
    *:--tree) echo top-down bottom-up ;;
    *:--by) echo line loop function object thread cause ;;
    diff:--work) echo instructions loads stores branches taken faults syscalls ;;
    *:--syntax) echo intel att ;;
    *:--sampler) echo auto perf ptrace ;;
    *:-e | *:--sample) echo cpu-clock cycles cache-misses branch-misses ;;
    esac
}

# Whatever this leaves empty is completed as a file name.
_unskid() {
    local program=$1 word=$2 before=$3 command=${COMP_WORDS[1]} values
    # Bash splits --format=json at the equals sign.
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    values=$(_unskid_values "$command" "$before")
    COMPREPLY=()

    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        values=$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]*\)   *.*/\1/p')
        _unskid_words "$values --help --version" "$word"
    elif [[ $before == -- && $word != */* && $command =~ ^(run|record|count)$ ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        return
    elif [[ $values ]]; then
        _unskid_words "$values" "$word"
    elif [[ $word == -* ]]; then
        values=$("$program" help "$command" 2>/dev/null |
            sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
        _unskid_words "$values" "$word"
    fi
}

complete -o default -F _unskid unskid
