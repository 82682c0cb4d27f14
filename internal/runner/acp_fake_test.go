package runner

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

const fakeACPFlag = "-fake-acp"

// The test program is also the fake agent. It writes the protocol by hand, so that it shares no mistake with the SDK.
func init() {
	if len(os.Args) > 1 && os.Args[1] == fakeACPFlag {
		fakeACP(os.Args[2], os.Args[3], os.Args[4:])
		os.Exit(0)
	}
}

// fakeACP records all that it hears, and answers a prompt with the lines of its script. It waits for the answer to each request.
func fakeACP(record, capabilities string, script []string) {
	file, _ := os.OpenFile(record, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	input := bufio.NewScanner(os.Stdin)
	var heard struct {
		ID     json.RawMessage
		Method string
	}
	hear := func() {
		if !input.Scan() {
			os.Exit(0)
		}
		_, _ = fmt.Fprintln(file, input.Text())
		heard.ID, heard.Method = nil, ""
		_ = json.Unmarshal(input.Bytes(), &heard)
	}
	for {
		hear()
		id := string(heard.ID)
		reply := func(body string) { fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", id, body) }
		switch heard.Method {
		case "initialize":
			reply(`"result":{"protocolVersion":1,"agentCapabilities":` + capabilities + `}`)
		case "session/new":
			reply(`"result":{"sessionId":"s","configOptions":[{"id":"llm","category":"model"}]}`)
		case "session/load":
			for range 3000 {
				fmt.Println(acpUpdate(`"tool_call","toolCallId":"old","title":"x","kind":"edit","status":"completed"`))
			}
			reply(`"result":{}`)
		case "session/resume":
			reply(`"error":{"code":-32002,"message":"Resource not found"}`)
		case "session/set_config_option":
			reply(`"result":{"configOptions":[]}`)
		case "session/prompt":
			for _, line := range script {
				switch {
				case line == "crash":
					fmt.Fprintln(os.Stderr, "out of memory")
					os.Exit(9)
				case line == "await cancel":
					for heard.Method != "session/cancel" {
						hear()
					}
				case strings.HasPrefix(line, `"`):
					reply(line)
				default:
					fmt.Println(line)
					if strings.Contains(line, `"id":"q"`) {
						hear()
					}
				}
			}
		}
	}
}

const acpEnd = `"result":{"stopReason":"end_turn"}`

func acpUpdate(fields string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":` + fields + `}}}`
}

func acpSays(text string) string {
	return acpUpdate(fmt.Sprintf(`"agent_message_chunk","content":{"type":"text","text":%q}`, text))
}

func acpCosts(amount float64, currency string) string {
	return acpUpdate(fmt.Sprintf(`"usage_update","used":10,"size":1000,"cost":{"amount":%v,"currency":%q}`, amount, currency))
}

func acpRan(command, output string) string {
	const call = `"tool_call","toolCallId":%[1]q,"title":"Run","kind":"execute","status":"completed","rawInput":{"command":%[1]q},"rawOutput":%s`
	return acpUpdate(fmt.Sprintf(call, command, output))
}

func acpRequest(method, fields string) string {
	return `{"jsonrpc":"2.0","id":"q","method":"` + method + `","params":{"sessionId":"s",` + fields + `}}`
}

// acpAsks offers an option of each kind, named after it.
func acpAsks(call string, kinds ...string) string {
	var options []string
	for _, kind := range kinds {
		options = append(options, fmt.Sprintf(`{"optionId":%[1]q,"name":%[1]q,"kind":%[1]q}`, kind))
	}
	return acpRequest("session/request_permission", `"toolCall":{"toolCallId":"c",`+call+`},"options":[`+strings.Join(options, ",")+`]`)
}
