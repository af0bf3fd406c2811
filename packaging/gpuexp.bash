# Bash completion for gpuexp.

_gpuexp_options() {
  local selecting="--set --only --device --flags --against"
  local reports="--csv --csv-style --json --markdown --html --plots --strict"
  case $1 in
    run) echo "$selecting $reports --repetitions --warmup --margin --cache --out --resume --shard --counters --energy --what-if --inspect --delays --watch --once" ;;
    plan) echo "$selecting" ;;
    explain) echo "$selecting --arch --listing --diff" ;;
    report) echo "$reports --margin" ;;
    compare) echo "--strict --markdown --margin" ;;
    devices) echo "--test --device" ;;
    "") echo "--version" ;;
  esac
  [[ $1 != init ]] || echo "--run --program --flags --data --timeout"
  echo "--help"
}

# Bundled files and their experiments. The list ends at an empty line.
_gpuexp_bundled() {
  "$1" list 2>/dev/null | awk 'NF == 0 { exit } { print $1 }'
}

_gpuexp() {
  local program=$1 word=$2 previous=$3 command="" words="" files=""
  ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}
  case $previous:$word:$command in
    --device:*) words="auto cpu all" ;;
    --cache:*) words="cold warm loop" ;;
    --csv-style:*) words="comma semicolon" ;;
    --csv:* | --json:* | --markdown:* | --html:* | --plots:* | --out:* | --program:* | --data:*) files="*" ;;
    --set:* | --only:* | --repetitions:* | --warmup:* | --delays:* | --margin:* | --shard:* | --against:* | --arch:* | --timeout:* | --flags:*) ;;
    *:-*) words=$(_gpuexp_options "$command") ;;
    *:) words="run plan explain report compare init list devices" ;;
    *:run | *:plan | *:explain) words=$(_gpuexp_bundled "$program") files="*.y*ml" ;;
    *:report | *:compare) files="*.jsonl" ;;
    *:init) files="*.c*" ;;
  esac
  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$word"
    [[ -z $files ]] || compgen -f -o plusdirs -X "!$files" -- "$word"
  )
}

complete -o filenames -F _gpuexp gpuexp
