# A server that starts at once, exits when it is called, and leaves a grandchild that ignores EOF and TERM.
(trap '' TERM; exec sleep 300) &
while read -r line; do
    id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}' ;;
    *tools/list*) result='{"tools":[{"name":"exit","inputSchema":{"type":"object"}}]}' ;;
    *tools/call*) exit 1 ;;
    *server/discover*) echo '{"jsonrpc":"2.0","id":'"$id"',"error":{"code":-32601,"message":"no"}}' && continue ;;
    *) continue ;;
    esac
    echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result}"
done
