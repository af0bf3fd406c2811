# Bash completion for gpuexp.

_gpuexp_options() {
  local selecting="--set --only" reports="--csv --csv-style --html --plots"
  case $1 in
    run)
      echo "$selecting $reports --device --repetitions --warmup --out --resume --shard" \
        "--against --counters --once --strict"
      ;;
    plan) echo "$selecting" ;;
    explain) echo "$selecting --arch --listing --diff" ;;
    report) echo "$reports --strict" ;;
    compare) echo "--strict" ;;
    "") echo "--version" ;;
  esac
  echo "--help"
}

# The names at the start of the lines of `gpuexp list`.
_gpuexp_bundled() {
  "$1" list 2>/dev/null | sed -n 's/^\([a-z][a-z0-9/_-]*\)\(  .*\)\{0,1\}$/\1/p'
}

_gpuexp() {
  local program=$1 word=$2 previous=$3 command="" words="" files=""
  ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}
  case $previous:$word:$command in
    --device:*) words="auto cpu all" ;;
    --csv-style:*) words="comma semicolon" ;;
    --csv:* | --html:* | --plots:* | --out:*) files="*" ;;
    --set:* | --only:* | --repetitions:* | --warmup:* | --shard:* | --against:* | --arch:*) ;;
    *:-*) words=$(_gpuexp_options "$command") ;;
    *:) words="run plan explain report compare init list devices" ;;
    *:run | *:plan | *:explain) words=$(_gpuexp_bundled "$program") files="*.y*ml" ;;
    *:report | *:compare) files="*.jsonl" ;;
    *:init) files="*.cu*" ;;
  esac
  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$word"
    [[ -z $files ]] || compgen -f -o plusdirs -X "!$files" -- "$word"
  )
}

complete -o filenames -F _gpuexp gpuexp
