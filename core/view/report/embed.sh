#!/bin/sh
# embed.sh HEAD.html STYLE.css MODULE.js...: prints the start of report.html as a C array.
# The modules become one, so each import must be on one line and no two may define the same name.
set -eu
head=$1
style=$2
shift 2
page=$(
	cat "$head" &&
		echo '<style>' && cat "$style" && echo '</style>' &&
		echo '<script type="module">' && sed -e '/^import /d' -e 's/^export //' "$@" &&
		printf '</script>\n</head>\n<body>\n' &&
		echo '<noscript>This report needs JavaScript. "profrun show" prints it as text.</noscript>'
)
echo 'static const unsigned char report_page[] = {'
printf '%s\n' "$page" | od -An -v -tu1 | sed 's/ *\([0-9][0-9]*\)/\1,/g'
echo '};'
