package compiler

import (
	"strings"

	"github.com/detoks/detoks/lazy"
)

// wordSet is words with white space between them.
type wordSet string

func (s wordSet) has(word string) bool {
	for from := 0; word != ""; {
		at := strings.Index(string(s[from:]), word)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(word)
		if (start == 0 || s[start-1] <= ' ') && (end == len(s) || s[end] <= ' ') {
			return true
		}
		from = end
	}
	return false
}

// The vocabulary of sets. It is apart from the splitter's, so that a change to it outdates only the weights for sets.
// English words are in lower case and singular. Korean nouns have no particle, and verbs are as Phrase.Lemma gives them.
const (
	leadingQuantifiers wordSet = `각 각각의 모든 개별`
	apartWords         wordSet = `individually separately separate independently independent unrelated apiece own per parallel
		따로 따로따로 개별적으로 개별로 각자 병렬로 별도로`

	fileNouns   wordSet = `file 파일`
	folderNouns wordSet = `folder directory dir subfolder subdirectory subdir 폴더 디렉터리 디렉토리 하위폴더`
	// unitNouns have files of their own wherever they are, and placedNouns are mostly parts of the project.
	unitNouns wordSet = `package subpackage module crate service microservice component workspace plugin notebook dockerfile
		패키지 모듈 크레이트 서비스 마이크로서비스 컴포넌트 플러그인 노트북`
	placedNouns wordSet = `endpoint api sdk table script page controller model test spec doc document template handler app chart example post
		article guide class view role job worker migration repository repo resolver subcommand procedure route lambda library project hook screen
		adapter provider connector serializer reducer store widget dag playbook chapter tutorial locale workflow middleware helper util driver
		엔드포인트 테이블 잡 워커 스크립트 페이지 컨트롤러 모델 테스트 문서 템플릿 핸들러 앱 예제 글 클래스 화면 라우터 훅 레포 람다 엔티티`
	issueNouns wordSet = `issue ticket bug pr mr 이슈 티켓 버그`
	// partNouns lie inside a file, and wholeFolderNouns are a folder each, which decides whether a glob gives them.
	partNouns        wordSet = `endpoint api table test class route handler hook model view 엔드포인트 테이블 테스트 클래스`
	wholeFolderNouns wordSet = `package crate service microservice workspace plugin app chart project 패키지 크레이트 서비스 플러그인 앱 프로젝트`
	// runTimeNouns and dataFolders are what a program handles when it runs, or too small for an agent each.
	runTimeNouns wordSet = `time user customer request response row column line item element entry record field key value input call case step run
		commit push change error day hour minute week month second iteration word character message event order one thing function method option
		flag parameter argument variable status format type import usage reference occurrence instance caller button link warning
		사용자 유저 고객 요청 응답 행 줄 항목 필드 케이스 단계 커밋 에러 시간 경우 함수 메서드 변수 옵션 컬럼 버튼 때`
	dataFolders wordSet = `static public assets uploads media data dist build tmp logs images`

	knownFolders wordSet = `src lib docs tests test pkg cmd internal scripts packages apps services examples`
	// relativeFolders describe a folder, and are not its name.
	relativeFolders wordSet = `current root project parent main top top-level working source whole entire new old other`
	placeWords      wordSet = `in under inside within below 아래 밑 안 내 하위 있는`
	wholeWords      wordSet = `project monorepo repo repository codebase whole entire overall everything changelog readme dependency deps
		프로젝트 저장소 전체 체인지로그 리드미 의존성`
	languages wordSet = `english french german spanish italian portuguese dutch polish russian ukrainian turkish arabic hindi chinese japanese
		korean vietnamese thai indonesian swedish 영어 프랑스어 독일어 스페인어 이탈리아어 포르투갈어 러시아어 중국어 일본어 한국어 베트남어 태국어`

	// pointers announce a list that follows, and listOpeners stand before one.
	pointers    wordSet = `these those following 다음 아래`
	listOpeners wordSet = `the each of these following github both`
	setFillers  wordSet = `one of the this our my single`
	possessives wordSet = `its their`
	// restOpeners start the rest of the sentence after an English set, and do not narrow it.
	restOpeners wordSet = `to into for from a an its as so using - — – -> need should must one individually separately`
	// listedParticles join the items of a Korean list, and eachParticles mean "for each".
	listedParticles wordSet = `와 과 랑 이랑`
	eachParticles   wordSet = `마다 별 별로`

	// addingVerbs give every item something new, and reworkingVerbs rework an item that is their object.
	addingVerbs    wordSet = `add put make make-a build write write-up create generate give draft scaffold 추가 작성 만들 생성 넣 달 붙이 쓰 짜`
	reworkingVerbs wordSet = `migrate convert port translate rewrite refactor annotate modernize modernise proofread turn switch reformat localize
		localise upgrade type document dockerize containerize harden deflake 마이그레이션 변환 포팅 번역 재작성 리팩터링 리팩토링 전환 이식 이관 교정 문서화`
	reviewingVerbs wordSet = `review audit triage investigate look-into go-through 리뷰 코드리뷰 검토 점검`
	// tendingVerbs are as often one job over everything, and jointVerbs nearly always.
	tendingVerbs wordSet = `update fix improve simplify optimize clean-up tidy resolve address implement work-through take-care handle solve split
		knock-out tackle 업데이트 갱신 수정 고치 개선 해결 처리 구현 바꾸 보강 최적화`
	jointVerbs wordSet = `merge combine compare delete remove drop move rename replace install bump pin use import export include exclude keep format
		sort count list close revert copy swap set enable disable support allow ignore show explain 합치 병합 비교 삭제 지우 제거 이동 설치 모으 정렬`

	// oneJobWords say that the items must be changed in step with each other, which rules a fan-out out. togetherWords only speak against one.
	oneJobWords   wordSet = `everywhere consistent consistently consistency rename 일관되게 일관성 통일 통일해줘`
	togetherWords wordSet = `same share shared cluster common single together combined across throughout duplicate related between rather instead
		동일 동일한 동일하게 똑같이 같은 공통 하나 하나만 하나의 한꺼번에 한번에 이름 중복`
	conditionWords wordSet = `if unless when whenever 때 때마다`
	// upkeepNouns are what source files get one at a time.
	upkeepNouns wordSet = `test spec doc docs documentation readme docstring jsdoc tsdoc javadoc godoc kdoc rustdoc comment hint annotation story
		runbook benchmark dockerfile 주석 스토리 테스트 단위테스트 문서 힌트`
	// productWords name one thing that covers all the items: "an index of", "a script for".
	productWords wordSet = `script function loop command tool program job workflow hook rule option flag button support way feature
		list table index overview report diagram summary entry link row section paragraph matrix query
		스크립트 함수 기능 명령 명령어 도구 프로그램 워크플로 옵션 버튼 로직 목록 리스트 표 목차 섹션 보고서 다이어그램 요약 쿼리`
)

var (
	quantifiers = map[string]quantifier{
		"each": each, "every": every, "foreach": each, "evry": every, "evrey": every, "all": all,
		"각": each, "각각": each, "각각의": each, "하나씩": each, "하나하나": each, "각기": each, "개별": each,
		"건별로": each, "건건이": each, "한개씩": each, "모든": all, "전부": all, "모두": all, "전체": all, "다": all, "싹": all,
	}
	// endings gives the glob for a kind of file.
	endings = map[string]string{
		"python": "py", "py": "py", "파이썬": "py", "go": "go", "javascript": "js", "js": "js", "자바스크립트": "js", "jsx": "jsx",
		"typescript": "ts", "ts": "ts", "타입스크립트": "ts", "tsx": "tsx", "markdown": "md", "md": "md", "마크다운": "md", "rust": "rs",
		"ruby": "rb", "java": "java", "자바": "java", "kotlin": "kt", "코틀린": "kt", "스위프트": "swift", "러스트": "rs", "swift": "swift", "php": "php", "css": "css", "scss": "scss",
		"html": "html", "json": "json", "yaml": "{yaml,yml}", "sql": "sql", "vue": "vue", "proto": "proto", "rst": "rst", "lua": "lua",
	}

	describingEnd = lazy.Regexp(`[는은된한쓴린난진운던중]$`)
	// exceptions leave out some of a set, as the splitter's leaves-out words do. No glob would.
	exceptions = lazy.Regexp(`(?i)\b(exclude|skip|ignore|leave (out|the|\S+ (alone|as|un\w+))|besides|but not|only the|(don.?t|do not) touch)\b|제외|빼고|말고`)
	// takesBack withdraws some work or puts it off. If that is the set's, an agent for each item would do what nobody wants.
	takesBack = lazy.Regexp(`(?i)\b((forget|scratch|cancel) (that|it)|never ?mind|on second thoughts?|eventually|some ?day|not (yet|now|today)|was going to|` +
		`(another|a later) (day|time|sprint))\b|나중에|언젠가|아니다|취소[.,!]|필요[는가도]? ?없고`)

	eachOfThem    = lazy.Regexp(`(?i)\b(each|every) (one( of (them|those|these))?|of (them|those|these))\b|\ball (two|three|four|five|six)\b|각각|하나씩`)
	bareEach      = lazy.Regexp(`(?i)(^\S+ |\b(?:for|to|of|in|on) )each($|[,.]| (?:to|for|in|with|into|as|an?|write|add|create|\w+ly|\w+ing)\b)`)
	itemReference = lazy.Regexp(`(?i)\beach\b|\b(the|this|that) (file|folder|package|module|item|issue)\b|각각|(이|각) (파일|폴더|패키지|모듈)`)
	// listOpening is "each of these files: " before a list. oneByOne is "each" or "one at a time" after a set, or after its noun.
	listOpening      = lazy.Regexp(`(?i)\b(((each|every one|all) of|both) ((the|these|our|following) )*(\w+:? )??|(these|the following) (\w+)?: )$`)
	oneByOne         = lazy.Regexp(`(?i)^((?: \w+)??),? (?:each|on its own|individually|separately|one by one|one (?:\w+ )?at a time)($|[,.:]| (?:to|for|and|into|an?|add|write|needs?|should|gets?)\b)`)
	forEachInKorean  = lazy.Regexp(`^((?: \S+?)??) ?(?:마다|별로) `)
	oneByOneInKorean = lazy.Regexp(`^(\S*|(?: \S+)?) (?:각각|하나씩|전부|모두)(에 |을 |의 |으로 | )`)
)
