const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The call for a POSIX shell. It names the key by a variable, so that it can be shared. */
export function curlCommand(fileName, request, hasKey) {
  // Within -F, curl itself gives a meaning to commas and semicolons unless the name is quoted.
  const file = `"${fileName.replace(/["\\]/g, "\\$&")}"`;
  return [
    `curl --fail-with-body ${shellWord(new URL("v1/report", location).href)}`,
    ...(hasKey ? ['-H "Authorization: Bearer $FIRTH_KEY"'] : []),
    `-F ${shellWord(`data=@${file}`)}`,
    `--form-string ${shellWord(`request=${JSON.stringify(request)}`)}`,
    "-o report.html",
  ].join(" \\\n  ");
}
