// One task of job.yaml: how far a ball flies through the air when thrown at the given angle.
const SPEED = 40;
const GRAVITY = 9.81;
const DRAG = 0.3;
const STEP_S = 1e-5;

const degrees = Number(process.argv[2]);
const radians = (degrees * Math.PI) / 180;

let [x, y] = [0, 0];
let [vx, vy] = [SPEED * Math.cos(radians), SPEED * Math.sin(radians)];
while (y >= 0) {
  x += vx * STEP_S;
  y += vy * STEP_S;
  vx -= DRAG * vx * STEP_S;
  vy -= (DRAG * vy + GRAVITY) * STEP_S;
}
console.log(`${x.toFixed(2)} m at ${degrees} degrees`);
