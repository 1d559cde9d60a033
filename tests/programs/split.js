// As split.c, for Node.js: node --perf-basic-prof --no-turbo-inlining split.js MILLISECONDS
// It prints a line once its functions have been compiled, and begins on SIGUSR2.
function seventy(count) {
	let value = 1;
	while (count--)
		value = Math.imul(value, 1664525) + 1 | 0;
	return value;
}

function thirty(count) {
	let value = 1;
	while (count--)
		value = Math.imul(value, 1664525) + 3 | 0;
	return value;
}

const inner = length => seventy(7 * length) ^ thirty(3 * length);
const middle = length => inner(length) ^ 1;
const outer = length => middle(length) ^ 1;

function run(milliseconds, length) {
	const began = process.cpuUsage();

	while (process.cpuUsage(began).user < 1000 * milliseconds)
		outer(length + Math.floor(Math.random() * length));
}

run(200, 1000);
process.on("SIGUSR2", () => {
	run(Number(process.argv[2]), 20000);
	process.exit();
});
setTimeout(() => {}, 60000);
console.log(process.pid);
