# Run while installing: copies the manual from `source` to `manual`, with its links to the bundled
# files leading from share/doc/gpuexp to share/gpuexp.
file(REMOVE_RECURSE "${manual}")
file(COPY "${source}/CHANGELOG.md" "${source}/LICENSE" "${source}/README.md" "${source}/docs"
     DESTINATION "${manual}")
file(GLOB_RECURSE pages "${manual}/*.md")
foreach(page IN LISTS pages)
  file(READ "${page}" text)
  string(REGEX REPLACE "]\\(([./]*)(configs|kernels|output|runtime|schema)/"
         "](\\1../../gpuexp/\\2/" text "${text}")
  file(WRITE "${page}" "${text}")
endforeach()
