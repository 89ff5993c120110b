# Turns the Markdown of docs/ into a manual page: headings, paragraphs, lists, code and tables.
# A table becomes a tagged list, which fits any terminal. A C header is appended as it is.
#
#     awk -v page=profrun-dhat.7 -v version=0.1.0 -v topics='dhat massif' -f page.awk FILE...

BEGIN {
	name = section = page
	sub(/\.[0-9]$/, "", name)
	sub(/.*\./, "", section)
	printf ".TH %s %s \"\" \"profrun %s\" \"profrun manual\"\n", toupper(name), section, version
	print ".nr HY 0\n.nh\n.ad l"

	for (i = split(topics, words, " "); i > 0; i--)
		page_of[words[i]] = "profrun-" words[i] "(7)"
	page_of["catalog"] = "profrun-catalog(5)"
	page_of["results"] = "profrun-results(5)"
	page_of["lane-interface"] = "profrun-lane(3)"
}

function replace(text, from, to,    out, at) {
	while ((at = index(text, from))) {
		out = out substr(text, 1, at - 1) to
		text = substr(text, at + length(from))
	}
	return out text
}

function literal(text) {
	text = replace(replace(text, "\\", "\\e"), "-", "\\-")
	text = replace(replace(text, "'", "\\(aq"), "`", "\\(ga")
	return replace(replace(text, "~", "\\(ti"), "^", "\\(ha")
}

function link(label, target,    topic) {
	topic = target
	sub(/#.*/, "", topic)
	sub(/.*\//, "", topic)
	sub(/\.md$/, "", topic)
	if (target ~ /^https?:/)
		return inline(label) " <" literal(target) ">"
	if (!(topic in page_of))
		return inline(label)
	target = "\\fB" literal(page_of[topic]) "\\fP"
	return label ~ /\.md$/ ? target : inline(label) " (see " target ")"
}

# Code spans, bold text and links.
function inline(text,    out, mark, end, inner) {
	while (match(text, /`+|\*\*|\[[^]]+\]\([^)]+\)/)) {
		out = out replace(substr(text, 1, RSTART - 1), "\\", "\\e")
		mark = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		if (mark ~ /^\[/) {
			end = index(mark, "](")
			out = out link(substr(mark, 2, end - 2), substr(mark, end + 2, length(mark) - end - 2))
		} else if ((end = index(text, mark))) {
			inner = substr(text, 1, end - 1)
			text = substr(text, end + length(mark))
			if (mark == "**")
				gsub(/`/, "", inner)
			else if (inner ~ /^ .* $/)
				inner = substr(inner, 2, length(inner) - 2)
			out = out "\\fB" literal(inner) "\\fP"
		} else {
			out = out literal(mark)
		}
	}
	return out replace(text, "\\", "\\e")
}

# A line that starts with a dot or a quote would be a request.
function put(line) {
	print (line ~ /^[.']/ ? "\\&" : "") line
}

# A paragraph is gathered whole, since a span may cross a line's end.
function finish() {
	if (paragraph != "")
		put(inline(paragraph))
	if (block == "code")
		print ".EE\n.RE"
	paragraph = block = ""
	blank_lines = 0
}

function code(line) {
	if (block != "code") {
		finish()
		print ".PP\n.RS 4\n.EX"
		block = "code"
	}
	for (; blank_lines > 0; blank_lines--)
		print ""
	gsub(/\t/, "    ", line)
	put(literal(line))
}

function heading(request, title) {
	finish()
	gsub(/[`"]/, "", title)
	print request " \"" title "\""
}

function row(line,    count, cells, i) {
	count = split(replace(line, "\\|", "\001"), cells, "|")
	for (i = 2; i < count; i++) {
		gsub(/^ +| +$/, "", cells[i])
		cells[i] = replace(cells[i], "\001", "|")
	}
	if (block != "table") {
		finish()
		block = "table"
		for (i = 2; i < count; i++)
			titles[i] = cells[i]
		return
	}
	if (cells[2] != "")
		tag = cells[2]
	print ".TP"
	put("\\&" inline(tag))
	for (i = 3; i < count; i++) {
		if (cells[i] == "")
			continue
		put((count > 4 && titles[i] != "meaning" ? inline(titles[i]) ": " : "") inline(cells[i]))
		print ".br"
	}
}

FNR == 1 { finish() }
FILENAME ~ /\.h$/ {
	if (FNR == 1)
		heading(".SH", "THE HEADER")
	code($0)
	next
}

/^ *```/ { finish(); fenced = !fenced; next }
fenced { code($0); next }
/^ *$/ { if (block == "code") blank_lines++; else finish(); next }
/^    / && (block == "" || block == "code") { code(substr($0, 5)); next }

/^# / {
	title = substr($0, 3)
	gsub(/`/, "", title)
	print ".SH NAME\n" literal(name) " \\- " tolower(substr(title, 1, 1)) substr(title, 2)
	if (section != 1)
		heading(".SH", "DESCRIPTION")
	next
}
/^## / { heading(".SH", toupper(substr($0, 4))); next }
/^###+ / { sub(/^#+ /, ""); heading(".SS", $0); next }
/^\|[-:| ]+$/ { next }
/^\|/ { row($0); next }
/^!\[|^<!--/ { next }

match($0, /^ *([-*]|[0-9]+\.) /) {
	item = substr($0, RLENGTH + 1)
	finish()
	print ".IP " ($1 ~ /[0-9]/ ? $1 : "\\(bu") " 3"
	block = "text"
	paragraph = item
	next
}

{
	if (block != "text") {
		finish()
		print ".PP"
		block = "text"
	}
	sub(/^ +/, "")
	paragraph = paragraph (paragraph == "" ? "" : " ") $0
}

END {
	heading(".SH", "SEE ALSO")
	if (section != 1) {
		print "\\fBprofrun\\fP(1)"
		exit
	}
	printf "\\fB%s\\fP", literal("profrun-catalog(5), profrun-results(5), profrun-lane(3)")
	count = split(topics, words, " ")
	for (i = 1; i <= count; i++)
		printf ",\n\\fB%s\\fP", literal(page_of[words[i]])
	print ""
}
