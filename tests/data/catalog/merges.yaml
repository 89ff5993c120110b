x-base: &base
  command: sort 'two words' "a \"b\"" c\ d
  runs: 3
x-slow: &slow {runs: 7, timeout: 1.5s}
workloads:
  - <<: [*base, *slow]
    name: merged
  - <<: *base
    name: scripted
    shell: |
      cat <<END | awk '{print $1}' > "{scratch}/$(echo {word})"
      {word} ${HOME} $((1 + 2))
      END
    params: {word: [plain, "it's"]}
