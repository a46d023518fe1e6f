# Pleat has Bash read this first, so that Gemini CLI's commands get your own base URL in place of the gateway's.
# A script that starts Gemini CLI itself must keep the gateway's, and does not have GEMINI_CLI set.
if [ "${GEMINI_CLI-}" = 1 ]; then
  unset GOOGLE_GEMINI_BASE_URL BASH_ENV
  if [ -n "${PLEAT_OWN_BASE_URL-}" ]; then export GOOGLE_GEMINI_BASE_URL="$PLEAT_OWN_BASE_URL"; fi
  if [ -n "${PLEAT_OWN_BASH_ENV-}" ]; then export BASH_ENV="$PLEAT_OWN_BASH_ENV"; fi
fi
if [ -r "${PLEAT_OWN_BASH_ENV-}" ]; then . "$PLEAT_OWN_BASH_ENV"; fi
