import com.sun.management.OperatingSystemMXBean;
import java.io.File;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.hadoop.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.hadoop.yarn.api.records.*;

/**
 * Drives YARN's scheduler through a scenario, as bench/scheduler/heddle-side.mjs drives Heddle's.
 * Usage: SchedulerBench SCENARIO.json
 */
public final class SchedulerBench {
  /** A round ends here, so that YARN is not timed while it hunts for the last scraps of room. */
  private static final double FULL_ENOUGH = 0.95;
  /** More than any locality delay needs. */
  private static final int QUIET_SWEEPS_TO_SETTLE = 50;
  private static final int QUIET_SWEEPS_IN_ROUND = 3;
  private static final long POLL_NANOS = 1_000_000;
  private static final int POLLS_IN_SWEEP = 50;

  private final BareScheduler yarn;
  private final Workload workload;
  private final Map<Workload.Node, BareScheduler.Node> nodes = new LinkedHashMap<>();
  private final Map<String, Workload.Node> nodesByHost = new HashMap<>();
  private final Map<Workload.Master, ApplicationAttemptId> attempts = new LinkedHashMap<>();
  /** What the workload's own bookkeeping has taken, which is left out of the times. */
  private long ownNanos;

  private SchedulerBench(Scenario scenario) throws Exception {
    yarn = new BareScheduler(scenario);
    workload = new Workload(scenario, yarn.countsVcores());
    for (Workload.Node node : workload.nodes) {
      nodes.put(node, yarn.addNode(node.spec));
      nodesByHost.put(node.spec.host, node);
    }
    for (Workload.Master master : workload.masters)
      attempts.put(master, yarn.addApplication(master.spec, attempts.size() + 1));
  }

  private void untimed(Runnable bookkeeping) {
    var threads = ManagementFactory.getThreadMXBean();
    long start = threads.getCurrentThreadCpuTime();
    bookkeeping.run();
    ownNanos += threads.getCurrentThreadCpuTime() - start;
  }

  private void reportEnd(Workload.Node node, ContainerId id) {
    nodes.get(node).beat(List.of(ContainerStatus.newInstance(id, ContainerState.COMPLETE, "", 0)));
  }

  private double fullness() {
    return (double) yarn.scheduler.getRootQueueMetrics().getAllocatedMB()
        / yarn.scheduler.getClusterResource().getMemorySize();
  }

  /** Offers the free room once more. Full and reserved nodes are spared their idle heartbeats. */
  private void sweep(double goal) {
    if (yarn.isAsynchronous()) {
      for (int poll = 0; poll < POLLS_IN_SWEEP && fullness() < goal; poll++) LockSupport.parkNanos(POLL_NANOS);
      return;
    }
    List<BareScheduler.Node> open = new ArrayList<>();
    untimed(() -> nodes.values().stream().filter(BareScheduler.Node::isOpen).forEach(open::add));
    for (BareScheduler.Node node : open) if (fullness() < goal) node.beat(List.of());
  }

  private void sweepUntil(double goal, int quietSweeps) {
    for (int quiet = 0; quiet < quietSweeps && fullness() < goal; ) {
      long before = yarn.grants.get();
      sweep(goal);
      quiet = yarn.grants.get() > before ? 0 : quiet + 1;
    }
  }

  private void sendChanges(Map<Workload.Master, List<Container>> granted) {
    Map<Workload.Master, List<ResourceRequest>> calls = new LinkedHashMap<>();
    untimed(() -> {
      for (Workload.Master master : workload.masters) {
        Map<String, Integer> rows = workload.takeRows(master);
        if (!rows.isEmpty()) calls.put(master, BareScheduler.requests(master.spec, rows));
      }
    });
    calls.forEach((master, requests) ->
        granted.put(master, new ArrayList<>(yarn.allocate(attempts.get(master), requests))));
  }

  private void takeGrants(Map<Workload.Master, List<Container>> granted) {
    attempts.forEach((master, attempt) ->
        granted.computeIfAbsent(master, any -> new ArrayList<>()).addAll(yarn.fetchGrants(attempt)));
    List<Workload.Container> unwanted = new ArrayList<>();
    untimed(() -> granted.forEach((master, containers) -> {
      for (Container container : containers) {
        Workload.Node node = nodesByHost.get(container.getNodeId().getHost());
        if (!workload.start(master, node, container.getResource().getMemorySize(), container.getId()))
          unwanted.add(new Workload.Container(master, node, container.getId()));
      }
    }));
    for (Workload.Container container : unwanted) reportEnd(container.node(), container.id());
  }

  private void fill(double goal) {
    Map<Workload.Master, List<Container>> granted = new LinkedHashMap<>();
    sendChanges(granted);
    yarn.noticeDemand();
    sweepUntil(goal, QUIET_SWEEPS_TO_SETTLE);
    takeGrants(granted);
  }

  /** The applications send their changes. Then containers end, each on a heartbeat of its own. */
  private void round(int endings) {
    Map<Workload.Master, List<Container>> granted = new LinkedHashMap<>();
    sendChanges(granted);
    List<Workload.Container> ended = new ArrayList<>();
    untimed(() -> ended.addAll(workload.end(endings)));
    for (Workload.Container container : ended) reportEnd(container.node(), container.id());
    sweepUntil(FULL_ENOUGH, QUIET_SWEEPS_IN_ROUND);
    takeGrants(granted);
  }

  private Map<String, Number> run(int endings, double seconds) {
    var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    workload.grants = workload.choosyGrants = workload.localGrants = ownNanos = 0;
    int rounds = 0;
    double fullness = 0;
    long startCpu = system.getProcessCpuTime();
    long start = System.nanoTime();
    do {
      round(endings);
      rounds++;
      fullness += workload.fullness();
    } while (System.nanoTime() - start < seconds * 1e9);
    return Map.of(
        "grants", workload.grants,
        "endings", rounds * endings,
        "localShare", (double) workload.localGrants / Math.max(1, workload.choosyGrants),
        "fullness", fullness / rounds,
        "cpuSeconds", (system.getProcessCpuTime() - startCpu - ownNanos) / 1e9,
        "elapsedSeconds", (System.nanoTime() - start - ownNanos) / 1e9);
  }

  private static void measure(File file) throws Exception {
    ObjectMapper json = new ObjectMapper();
    Scenario scenario = json.readValue(file, Scenario.class);
    Scenario.Churn churn = scenario.churn;
    SchedulerBench bench = new SchedulerBench(scenario);
    bench.fill(churn == null ? Double.POSITIVE_INFINITY : FULL_ENOUGH);
    List<Integer> settled = bench.workload.masters.stream().map(master -> master.running).toList();
    List<Map<String, Number>> runs = new ArrayList<>();
    if (churn != null) {
      bench.run(churn.endingsPerRound, churn.warmUpSeconds);
      while (runs.size() < churn.runs) runs.add(bench.run(churn.endingsPerRound, churn.runSeconds));
    }
    System.out.println(json.writeValueAsString(Map.of("settled", settled, "runs", runs)));
  }

  /** It exits outright, because the scheduler's threads would keep the JVM alive. */
  public static void main(String[] arguments) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      System.exit(1);
    });
    org.apache.log4j.Logger.getRootLogger().setLevel(org.apache.log4j.Level.OFF);
    measure(new File(arguments[0]));
    System.exit(0);
  }
}
