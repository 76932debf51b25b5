#!/usr/bin/env bash
# Generates the three clients under build/clients and runs each example against a running service.
# docs/clients.md lists what this needs.
set -euo pipefail
export FIRTH_URL=${FIRTH_URL:-http://127.0.0.1:8000} FIRTH_KEY=${FIRTH_KEY:-none}
examples=$(cd "$(dirname "$0")" && pwd)
spec=$examples/../../openapi/openapi.json
mkdir -p "$examples/../../build/clients" && cd "$_"
rm -rf python typescript java

check() { # The probability of five repaid loans is 11/12.
    local answer
    answer=$("${@:2}")
    echo "$1: $answer"
    [[ $answer == 0.916667 ]]
}

curl --silent --fail --retry 10 --retry-connrefused --output /dev/null "$FIRTH_URL/readyz"
python3 -m venv tools
PATH=$PWD/tools/bin:$PATH
pip install --quiet openapi-generator-cli==7.26.0 openapi-python-client==0.29.1

openapi-python-client generate --path "$spec" --output-path python --fail-on-warning >python.log
check Python env PYTHONPATH=python python "$examples/fit_and_score.py"

openapi-generator-cli generate -i "$spec" -g typescript-fetch -o typescript/firth >typescript.log
cp "$examples/fit-and-score.ts" typescript
npm install --silent --prefix typescript typescript@5 @types/node@20
(cd typescript && npx tsc --strict --target es2022 --module node16 --outDir out fit-and-score.ts)
check TypeScript node typescript/out/fit-and-score.js

openapi-generator-cli generate -i "$spec" -g java --library native -o java >java.log \
    -p invokerPackage=firth,apiPackage=firth.api,modelPackage=firth.model,openApiNullable=false,useJakartaEe=true
# Debian lacks Jackson's module for dates. The API has none, so this build leaves that module out.
rm java/src/main/java/firth/RFC3339{InstantDeserializer,JavaTimeModule}.java
sed -i '/JavaTimeModule/d' java/src/main/java/firth/{ApiClient,JSON}.java
jars=$(printf '/usr/share/java/%s.jar:' jackson-{core,databind,annotations} http{client,core,mime} jakarta-annotation-api)
find java/src/main -name '*.java' -exec javac -nowarn -d java/out -cp "$jars" "$examples/FitAndScore.java" {} +
check Java java -cp "${jars}java/out" FitAndScore
