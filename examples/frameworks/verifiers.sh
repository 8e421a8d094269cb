PYTHONPATH=$(dirname "$0") vf-eval pagergym_tasks --no-push \
    --env.taskset.selectors "${TASKS:-desk}" --model "$MODEL" \
    --client.base-url "$MODEL_URL" --client.api-key-var OPENAI_API_KEY "$@"
